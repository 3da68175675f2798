/* Logged arguments, and events whose sleds shuffle their own operands. */

#define TRACED __attribute__((noinline, xray_always_instrument))

static volatile unsigned long sink;
static char large[100000] = "large";

TRACED __attribute__((xray_log_args(1))) void handle(unsigned long id)
{
	sink = id;
}
TRACED void custom(const char *text, unsigned size)
{
	__xray_customevent(text, size);
}
TRACED void swapped(unsigned size, const char *text)
{
	__xray_customevent(text, size);
}
TRACED void typed(const char *text, unsigned size)
{
	__xray_typedevent(7, text, size);
}

int main(void)
{
	handle(0xdeadbeefcafe);
	custom("plain", 5);
	swapped(7, "swapped");
	typed("a\"\033\0z", 5);
	custom(0, 10);
	custom(large, sizeof large);
	return 0;
}
