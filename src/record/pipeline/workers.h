/* Workers let the drain use several cores when one does not keep up. Jobs run under one lock, so
 * the recorder's state needs no other protection. A job lets go of that lock for its long stretches
 * of pure computing, and those are what runs in parallel. Threads are started when first needed. */
#pragma once

#include <pthread.h>

#include "base/memory.h"

enum { WORKER_LIMIT = 16 };

typedef void worker_job(void *context, size_t index);

struct workers {
	pthread_mutex_t lock;
	pthread_cond_t has_seat, all_left;
	VEC(pthread_t) threads;
	uint32_t limit; /* counting the caller */
	uint32_t seats; /* how many more threads may join the present run */
	uint32_t joined, working;
	bool stopping;
	worker_job *job;
	void *context;
	size_t next, count;
};

void workers_init(struct workers *workers);
/* Runs `count` jobs on up to `threads` threads, the caller's included, and waits for them all. */
void workers_run(struct workers *workers, size_t threads, size_t count, worker_job *job,
		 void *context);
void workers_free(struct workers *workers);

/* 0 on the main thread. On the others it is below WORKER_LIMIT, and unique within a run. */
uint32_t worker_number(void);
/* Between these two, a job may touch only what is its own, and other jobs may change all else. They
 * do nothing outside a run on several threads. */
void worker_unlock(void);
void worker_lock(void);
