/* Programs of several kinds, each with a function named `changed` that does more work on demand.
 * Usage: paced KIND PERCENT, where 100 is the usual amount. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define INLINED inline __attribute__((always_inline))

enum { TABLE_SIZE = 1 << 20, WORKERS = 4, JOBS = 2000, QUEUE_LIMIT = 16 };

static unsigned table[TABLE_SIZE];
static _Thread_local volatile unsigned long result;
static long percent;

/* Each step waits for the last, so a busy sibling core hardly slows it. */
static INLINED void chain(long steps)
{
	unsigned long value = result;
	for (long i = 0; i < steps; i++)
		value = (value ^ value >> 7) * 31 + 1;
	result = value;
}

/* Keeps a core's units busy, so a busy sibling core slows it much. */
static INLINED void stream(long steps)
{
	for (long i = 0; i < steps; i++)
		result += (unsigned long)i;
}

TRACED static void changed(long steps)
{
	stream(steps * percent / 100);
}

TRACED static void parse(long steps)
{
	chain(steps);
}

TRACED static void look_up(long steps)
{
	static _Thread_local unsigned at;
	for (long i = 0; i < steps; i++)
		result += table[(at = at * 1664525 + 1013904223) >> 12]++;
}

TRACED static void nap(unsigned microseconds)
{
	usleep(microseconds);
}

TRACED static void serve(void)
{
	parse(10000);
	look_up(1000);
	changed(20000);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
static int queued, taken;
static atomic_int finished;

TRACED static int take_job(void)
{
	pthread_mutex_lock(&lock);
	while (taken == queued && taken < JOBS)
		pthread_cond_wait(&moved, &lock);
	int found = taken < queued;
	taken += found;
	pthread_cond_broadcast(&moved);
	pthread_mutex_unlock(&lock);
	return found;
}

TRACED static void add_job(void)
{
	pthread_mutex_lock(&lock);
	while (queued - taken == QUEUE_LIMIT)
		pthread_cond_wait(&moved, &lock);
	queued++;
	pthread_cond_broadcast(&moved);
	pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
	while (take_job())
		serve();
	finished++;
	return unused;
}

static void *watch(void *unused)
{
	while (finished < WORKERS)
		nap(1000);
	return unused;
}

static void run_pool(void)
{
	pthread_t threads[WORKERS + 1];
	for (int i = 0; i <= WORKERS; i++)
		pthread_create(&threads[i], NULL, i ? work : watch, NULL);
	for (int i = 0; i < JOBS; i++)
		add_job();
	for (int i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *kind = argc == 3 ? argv[1] : "";
	percent = argc == 3 ? atol(argv[2]) : 0;
	if (!strcmp(kind, "server")) {
		for (int i = 0; i < JOBS; i++)
			serve();
	} else if (!strcmp(kind, "more-calls")) {
		long calls = percent / 10;
		percent = 100;
		for (int i = 0; i < JOBS; i++) {
			parse(10000);
			for (long call = 0; call < calls; call++)
				changed(2000);
		}
	} else if (!strcmp(kind, "sleeper")) {
		for (int i = 0; i < 200; i++) {
			nap(300);
			parse(50000);
			changed(200000);
		}
	} else if (!strcmp(kind, "pool")) {
		run_pool();
	} else if (!strcmp(kind, "alone")) {
		for (int i = 0; i < 500; i++)
			changed(200000);
	} else if (!strcmp(kind, "long-calls")) {
		for (int i = 0; i < 10; i++) {
			parse(3000000);
			changed(6000000);
		}
	} else if (!strcmp(kind, "one-call")) {
		parse(20000000);
		changed(50000000);
	} else {
		fputs("usage: paced KIND PERCENT\n", stderr);
		return 2;
	}
	return 0;
}
