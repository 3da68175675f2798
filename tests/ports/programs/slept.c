/* The port's clock measures a sleep.
 * exit: 0
 * stdout: slept
 * calls: main=1 nap=1
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

__attribute__((noinline)) int nap(void)
{
	return usleep(100000) + 1;
}

int main(void)
{
	long long start = now_ns();
	int slept = nap();
	fprintf(stderr, "%lld\n", now_ns() - start);
	puts(slept ? "slept" : "woken");
	return 0;
}
