/* Steers its own recording. Usage: steered SCENE */
#include <errno.h>
#include <fluoro/fluoro.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define IS(name) (!strcmp(arguments[1], name))
#define DEFINE_STEP(name)                                                                          \
	TRACED void name(void)                                                                     \
	{                                                                                          \
		__asm__ volatile("");                                                              \
	}

DEFINE_STEP(before)
DEFINE_STEP(hidden)
DEFINE_STEP(after)
DEFINE_STEP(filler)
DEFINE_STEP(first_hot)
DEFINE_STEP(second_hot)

static atomic_bool done;

TRACED void repeat(void (*step)(void), long count)
{
	while (count--)
		step();
}

TRACED void nap(int ms)
{
	usleep(ms * 1000);
}

TRACED void *spin(void *name)
{
	fluoro_name_thread(name);
	while (!done)
		repeat(filler, 100);
	return NULL;
}

TRACED void pausing(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, spin, "a spinner with a long name");
	nap(2);
	for (int i = 0; i < 20; i++) {
		before();
		errno = EDOM;
		int stopped = fluoro_stop(), recording = fluoro_is_recording();
		hidden();
		fluoro_mark("unseen", 1);
		usleep(1000);
		int started = fluoro_start();
		after();
		if (!i)
			printf("%d %d %d %d\n", stopped, recording, started, errno == EDOM);
	}
	done = true;
	pthread_join(thread, NULL);
}

/* Ends in a tail call to the API. */
__attribute__((noinline)) void request(uint64_t id, int ms)
{
	fluoro_span_begin("request", id);
	fluoro_mark("half \"way\"", id * 2);
	if (ms)
		nap(ms);
	fluoro_span_end();
}

TRACED void requests(const int *delays, int count)
{
	for (int i = 0; i < count; i++) {
		repeat(filler, 20000);
		request((uint64_t)i, delays[i]);
		usleep(1000);
	}
	repeat(filler, 20000);
}

TRACED void *run_requests(void *name)
{
	fluoro_name_thread(name);
	requests((const int[]){ 0, 0 }, 2);
	return NULL;
}

TRACED void burn(void (*step)(void), int ms, void (*rare)(void))
{
	struct timespec start, now;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do {
		repeat(step, 1000000);
		rare();
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

TRACED void phases(void)
{
	const void *sled = (const void *)first_hot;
	char patched[16];
	memcpy(patched, sled, sizeof patched);
	burn(first_hot, 300, before);
	burn(second_hot, 300, before);
	/* When a trial brings it back depends on what patching has cost. */
	int naps = 0;
	for (; naps < 150 || (naps < 6000 && memcmp(patched, sled, sizeof patched) != 0); naps++) {
		nap(10);
		first_hot();
	}
	printf("%d\n", naps);
	fluoro_mark("last", 0);
	first_hot();
}

TRACED void in_child(void)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	repeat(hidden, 400000);
	exit(0);
}

int main(int count, char **arguments)
{
	pthread_t threads[2];
	if (count < 2)
		return 2;
	if (IS("pausing")) {
		pausing();
	} else if (IS("late")) {
		hidden();
		fluoro_start();
		repeat(after, 3);
	} else if (IS("by-name")) {
		hidden();
		printf("%d %d\n", fluoro_trace_function("hidd?n"), fluoro_trace_function("absent"));
		repeat(hidden, 3);
	} else if (IS("requests")) {
		requests((const int[]){ 0, 150, 0, 450, 0, 300, 0 }, 7);
	} else if (IS("threads")) {
		pthread_create(&threads[0], NULL, run_requests, "left");
		pthread_create(&threads[1], NULL, run_requests, "right");
		pthread_join(threads[0], NULL);
		pthread_join(threads[1], NULL);
		in_child();
	} else if (IS("snapshot")) {
		repeat(hidden, 100000);
		repeat(filler, 100000);
		repeat(before, 5);
		printf("%d\n", fluoro_snapshot());
		repeat(filler, 100000);
		repeat(after, 5);
	} else if (IS("crash")) {
		repeat(filler, 100000);
		repeat(abort, 1);
	} else if (IS("phases")) {
		phases();
	} else if (IS("flood")) {
		repeat(filler, atol(arguments[2]));
	}
	return 0;
}
