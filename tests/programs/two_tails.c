/* The first sign that a tail call into untraced code is over is a tail call to a traced function.
 */
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void sleeper(void)
{
	usleep(10000);
}

NOINLINE void last(void)
{
	__asm__ volatile("");
}

NOINLINE void caller(void)
{
	sleeper();
	last();
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		caller();
	return 0;
}
