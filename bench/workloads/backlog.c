/* Leaves its recorder a backlog: stops it, makes calls on several threads, and lets it go on.
 * Usage: fluoro record backlog THREADS CALLS_EACH */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREAD_LIMIT = 64 };

static long calls;

__attribute__((noinline)) unsigned leaf(unsigned x)
{
	__asm__ volatile("" : "+r"(x));
	return x + 1;
}

static void *work(void *unused)
{
	for (long i = 0; i < calls; i++)
		leaf((unsigned)i);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];
	long count = argc == 3 ? atol(argv[1]) : 0;
	if (count < 1 || count > THREAD_LIMIT || !getenv("FLUORO_ARENA"))
		return 2;
	calls = atol(argv[2]);
	kill(getppid(), SIGSTOP);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("resumed=%.6f\n", (double)now.tv_sec + (double)now.tv_nsec / 1e9);
	return kill(getppid(), SIGCONT);
}
