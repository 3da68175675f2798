/* At -Os, clang 14 puts a tail sled before a conditional jump, which may not be taken.
 * flags: -Os
 * exit: 0
 * stdout: low=500 high=500
 * calls: main=1 choose=1000 low=500 high=500
 * stack: main;choose;low
 * stack: main;choose;high
 * never: main;low
 * never: main;high
 * never: choose;choose
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int lows, highs, sink;

NOINLINE void low(void)
{
	lows++;
}
NOINLINE void high(void)
{
	highs++;
}

NOINLINE void choose(int value)
{
	if (value < 0)
		return low();
	high();
	sink++;
}

int main(void)
{
	for (int i = -500; i < 500; i++)
		choose(i);
	printf("low=%d high=%d\n", lows, highs);
	return 0;
}
