/* Code that no one island can serve: on AArch64, `middle` is out of reach of both of its ends.
 * exit: 0
 * stdout: 24
 * calls: main=1 low=3 middle=3 high=3 leaf=3
 * stack: main;low;middle;high;leaf
 */
#include <stdio.h>

#define IN(name) __attribute__((noinline, section(".text." name)))

/* Sections are linked in the order in which they are first named. */
__asm__(".pushsection .text.low, \"ax\"; .section .text.gap1, \"ax\"; .space 140 << 20;"
	".section .text.middle, \"ax\"; .section .text.gap2, \"ax\"; .space 140 << 20;"
	".section .text.high, \"ax\"; .popsection");

static volatile int sink;

IN("high") int leaf(int x)
{
	return x + sink + 1;
}

IN("high") int high(int x)
{
	return leaf(x) * 2;
}

static int (*volatile next)(int) = high;

/* With BTI this jumps through x16, and so has the sled with the least room. */
IN("middle") int middle(int x)
{
	return next(x + 1);
}

IN("low") int low(int x)
{
	return middle(x) + 2;
}

int main(void)
{
	printf("%d\n", low(0) + low(1) + low(2));
}
