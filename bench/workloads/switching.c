/* Two threads on one CPU that work in turns, and so switch about 10,000 times a second. It prints
 * the CPU time of a turn, in its fastest stretch and overall. Usage: switching STEPS_PER_TURN */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STRETCHES = 30, TURNS_PER_STRETCH = 200 };

static sem_t turns[2];
static long steps;
static volatile unsigned long result;

static double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static void take_turn(int side)
{
	sem_wait(&turns[side]);
	unsigned long value = result;
	for (long i = 0; i < steps; i++)
		value = (value ^ value >> 7) * 31 + 1;
	result = value;
	sem_post(&turns[!side]);
}

static void *answer(void *unused)
{
	for (int i = 0; i < STRETCHES * TURNS_PER_STRETCH / 2; i++)
		take_turn(1);
	return unused;
}

int main(int argc, char **argv)
{
	cpu_set_t one;
	pthread_t other;
	double fastest = 1e18, sum = 0;
	steps = argc > 1 ? atol(argv[1]) : 0;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	/* A thread of this class does not take the CPU from the one that wakes it. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	pthread_create(&other, NULL, answer, NULL);
	for (int stretch = 0; stretch < STRETCHES; stretch++) {
		double start = cpu_ns();
		for (int i = 0; i < TURNS_PER_STRETCH / 2; i++)
			take_turn(0);
		double turn = (cpu_ns() - start) / (int)TURNS_PER_STRETCH;
		fastest = turn < fastest ? turn : fastest;
		sum += turn;
	}
	pthread_join(other, NULL);
	printf("fastest_ns=%.0f mean_ns=%.0f\n", fastest, sum / (int)STRETCHES);
	return 0;
}
