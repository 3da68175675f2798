/* Does one thing many times, for bench/scale.py. Usage: many calls|threads|idle|forks COUNT */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SMALL_STACK = 64 << 10, WAKINGS = 5 };

static pthread_barrier_t barrier;
static volatile long sink;

__attribute__((noinline)) void work(long rounds)
{
	while (rounds--)
		sink++;
}

static void *work_once(void *unused)
{
	work(1);
	return unused;
}

static void *mostly_wait(void *unused)
{
	for (int i = 0; i < WAKINGS; i++) {
		work(1);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void run_idle_threads(long count)
{
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK);
	pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
	while (count--)
		if (pthread_create(&thread, &attributes, mostly_wait, NULL))
			exit(1);
	for (int i = 0; i < WAKINGS; i++) {
		usleep(100000);
		pthread_barrier_wait(&barrier);
	}
}

static void run_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, work_once, NULL);
	pthread_join(thread, NULL);
}

static void run_child(void)
{
	if (!fork()) {
		work(1);
		_exit(0);
	}
	wait(NULL);
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	const char *what = arguments[1];
	long times = atol(arguments[2]);
	if (!strcmp(what, "idle")) {
		run_idle_threads(times);
		return 0;
	}
	while (times--) {
		if (!strcmp(what, "threads"))
			run_thread();
		else if (!strcmp(what, "forks"))
			run_child();
		else
			work(1);
	}
	return 0;
}
