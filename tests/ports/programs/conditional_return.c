/* On ARM, an exit sled runs before a return that may not be taken. Thumb code makes the calls.
 * flags: -Os
 * exit: 0
 * stdout: small=10 large=90
 * calls: main=1 choose=100 large=90 counted=100 after=190
 * stack: choose;large
 * stack: counted;after
 * never: main;large
 * never: main;after
 * never: count_small;large
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int larges, sink;

NOINLINE int after(void)
{
	return sink;
}

NOINLINE int large(unsigned n)
{
	larges++;
	return (int)n;
}

NOINLINE int choose(unsigned n)
{
	return n < 10 ? -1 : large(n);
}

NOINLINE int counted(unsigned n)
{
	int first = after();
	if (n < 10)
		return first;
	sink = after();
	return sink;
}

#ifdef __arm__
__attribute__((target("thumb"), xray_never_instrument))
#endif
NOINLINE int
count_small(int (*volatile function)(unsigned))
{
	int small = 0;
	for (unsigned n = 0; n < 100; n++)
		small += (function(n) < 0) + counted(n);
	return small;
}

int main(void)
{
	int small = count_small(choose);
	printf("small=%d large=%d\n", small, larges);
	return 0;
}
