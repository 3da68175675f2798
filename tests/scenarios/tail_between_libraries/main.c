/* Tail calls through the PLT, the first time too, when the loader has yet to bind them.
 * flags: -L. -lrelay -Wl,-rpath,$ORIGIN
 * exit: 0
 * stdout: sum=36
 * calls: main=1 start=3 relay=3 finish=3
 * stack: main;start;relay;finish
 * never: main;relay
 * never: main;finish
 * never: start;finish
 */
#include <stdio.h>

int relay(int value);

__attribute__((noinline)) int start(int value)
{
	return relay(value + 1);
}

static int (*volatile entry)(int) = start;

int main(void)
{
	int sum = 0;
	for (int i = 0; i < 3; i++)
		sum += entry(i);
	printf("sum=%d\n", sum);
	return 0;
}
