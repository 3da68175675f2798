/* The smallest program with a tail call. It needs no C library. */
__attribute__((noinline, visibility("hidden"))) int inner(unsigned n)
{
	__asm__ volatile("");
	return (int)n * 3;
}

int outer(unsigned n)
{
	return inner(n + 1);
}
