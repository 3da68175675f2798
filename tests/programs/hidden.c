/* Untraced functions that leave by tail calls. Built without sleds, by clang or by GCC. */
#define NOINLINE __attribute__((noinline))

extern volatile int sink;
void c(void), other(void);

NOINLINE void b(void)
{
	sink += 1;
	c();
}
NOINLINE static void second(void)
{
	sink += 2;
	c();
}
NOINLINE void first(void)
{
	sink += 3;
	second();
}
NOINLINE static void left(void)
{
	sink += 4;
	second();
}
NOINLINE static void right(void)
{
	sink += 5;
	second();
}
NOINLINE void either(void)
{
	sink & 1 ? left() : right();
}
NOINLINE void via_pointer(void (*target)(void))
{
	sink += 6;
	target();
}
