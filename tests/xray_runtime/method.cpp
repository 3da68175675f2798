// C++, with our header or with clang's own.
#ifdef CLANG_HEADERS
#include <xray/xray_interface.h>
#else
#include <fluoro/xray.h>
#endif

struct Counter {
	int count = 0;

	[[clang::xray_always_instrument, clang::xray_log_args(1), gnu::noinline]] void add()
	{
		count++;
	}
};

static volatile uint64_t logged;

[[clang::xray_never_instrument]] static void log_this(int32_t, XRayEntryType type, uint64_t value)
{
	logged = type == XRayEntryType::LOG_ARGS_ENTRY ? value : 0;
}

Counter counter;

int main()
{
	__xray_set_handler_arg1(log_this);
	if (__xray_patch() != XRayPatchingStatus::SUCCESS)
		return 2;
	counter.add();
	return logged != reinterpret_cast<uintptr_t>(&counter);
}
