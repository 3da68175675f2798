/* With clang 14, an event's own code overwrites the variables of a function that calls nothing.
 * exit: 0
 * stdout: sum=36
 * calls: main=1 leaf=1
 * stack: main;leaf
 * only: x86_64
 */
#include <stdio.h>

__attribute__((noinline, xray_always_instrument)) long leaf(void)
{
	volatile long kept[] = { 1, 2, 3, 4, 5, 6, 7, 8 };
	long sum = 0;
	__xray_customevent("event", 5);
	for (int i = 0; i < 8; i++)
		sum += kept[i];
	return sum;
}

int main(void)
{
	printf("sum=%ld\n", leaf());
	return 0;
}
