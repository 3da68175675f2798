/* Calls into hidden.c, twins that the linker can fold, and calls from inlined code. */
#define NOINLINE __attribute__((noinline))

volatile int sink;
void b(void), first(void), either(void), via_pointer(void (*target)(void));

NOINLINE void c(void)
{
	sink++;
}
NOINLINE void other(void)
{
	sink--;
}
NOINLINE void f(void)
{
	sink *= 3;
}
NOINLINE void g(void)
{
	sink *= 3;
}
NOINLINE void jumps_to_f(void)
{
	sink ^= 1;
	f();
}
NOINLINE void jumps_to_b(void)
{
	sink ^= 2;
	b();
}

static void (*volatile pointer)(void) = g;

static inline void helper(void)
{
	other(); /* inlined call */
}

NOINLINE void a(void)
{
	b();
	first();
	either();
	via_pointer(other);
	jumps_to_b();
	other(); /* plain call */
	helper();
	sink++;
}

int main(void)
{
	a();
	for (volatile int i = 0; i < 3; i++)
		f();
	for (volatile int i = 0; i < 5; i++)
		g();
	pointer();
	jumps_to_f();
	return 0;
}
