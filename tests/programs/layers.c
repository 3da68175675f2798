/* Requests of 500 steps, each of 4 leaves. Usage: layers REQUESTS */
#include <stdlib.h>

static volatile unsigned sink;

__attribute__((noinline)) void leaf(void)
{
	for (unsigned i = 0; i < 40; i++)
		sink = sink + i;
}

__attribute__((noinline)) void step(void)
{
	for (int i = 0; i < 4; i++)
		leaf();
	sink = 0;
}

__attribute__((noinline)) void request(void)
{
	for (int i = 0; i < 500; i++)
		step();
	sink = 0;
}

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--)
		request();
	return 0;
}
