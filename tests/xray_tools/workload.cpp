// Writes an XRay log in the mode named by its argument, or else by the environment.
#include <cstring>
#include <xray/xray_log_interface.h>

#define KEEP __attribute__((noinline))

static volatile int total;

template <typename T> struct Box {
	T value;
};

namespace shapes
{
template <typename T> KEEP int measure(const Box<Box<T>> &box)
{
	return total + box.value.value;
}
} // namespace shapes

KEEP static int descend(int depth)
{
	if (depth)
		total = descend(depth - 1);
	return total;
}

extern "C" KEEP int target(int x)
{
	return total + x;
}

extern "C" KEEP int jumps(int x)
{
	return target(x + 1);
}

extern "C" KEEP size_t leaves(const char *text)
{
	return strlen(text);
}

extern "C" KEEP void work(const char *text)
{
	for (int i = 0; i < 20; i++) {
		total = shapes::measure(Box<Box<int>>{ { i } });
		total = descend(i % 4);
		total = (int)leaves(text);
		total = jumps(i);
	}
}

__attribute__((xray_never_instrument)) int main(int argc, char **argv)
{
	if (argc > 1) {
		__xray_log_select_mode(argv[1]);
		__xray_log_init_mode(argv[1], "func_duration_threshold_us=0:grace_period_ms=0");
		__xray_patch();
	}
	work(argv[0]);
	__xray_log_finalize();
	__xray_log_flushLog();
}
