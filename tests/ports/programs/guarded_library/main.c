/* A library keeps its branch protection after it has been patched.
 * flags: -L. -lguarded -Wl,-rpath,$ORIGIN
 * exit: SIGILL
 * stdout: total=55
 * calls: main=1 guarded=10 target=10 trespass=1
 * stack: main;guarded;target
 * never: main;target
 */
#include <stdio.h>

int guarded(int n);
int trespass(void);

int main(void)
{
	int total = 0;
	for (int i = 0; i < 10; i++)
		total += guarded(i);
	printf("total=%d\n", total);
	fflush(stdout);
	return trespass();
}
