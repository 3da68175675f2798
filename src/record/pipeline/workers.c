#include "record/pipeline/workers.h"

#include "base/threads.h"

/* The lock that this thread's job runs under, or NULL. */
static __thread pthread_mutex_t *job_lock;
static __thread uint32_t number;

void workers_init(struct workers *workers)
{
	*workers = (struct workers){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_seat = PTHREAD_COND_INITIALIZER,
				     .all_left = PTHREAD_COND_INITIALIZER,
				     .limit = MIN(cpus_available(), WORKER_LIMIT) };
}

static void take_jobs(struct workers *workers)
{
	job_lock = &workers->lock;
	while (workers->next < workers->count)
		workers->job(workers->context, workers->next++);
	job_lock = NULL;
}

static void *serve(void *argument)
{
	struct workers *workers = argument;
	pthread_mutex_lock(&workers->lock);
	while (!workers->stopping) {
		if (!workers->seats) {
			pthread_cond_wait(&workers->has_seat, &workers->lock);
			continue;
		}
		workers->seats--;
		workers->working++;
		number = ++workers->joined;
		take_jobs(workers);
		if (!--workers->working)
			pthread_cond_signal(&workers->all_left);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

static void start_threads(struct workers *workers, size_t count)
{
	for (pthread_t thread; workers->threads.count < count;) {
		if (thread_start_without_signals(&thread, "fluoro-pack", serve, workers)) {
			workers->limit = (uint32_t)workers->threads.count + 1;
			break;
		}
		vec_push(&workers->threads, thread);
	}
}

void workers_run(struct workers *workers, size_t threads, size_t count, worker_job *job,
		 void *context)
{
	threads = MIN(MIN(threads, count), workers->limit);
	if (threads <= 1) {
		for (size_t i = 0; i < count; i++)
			job(context, i);
		return;
	}
	if (workers->threads.count < threads - 1)
		start_threads(workers, threads - 1);
	pthread_mutex_lock(&workers->lock);
	workers->job = job;
	workers->context = context;
	workers->next = workers->joined = 0;
	workers->count = count;
	for (workers->seats = 0; workers->seats < threads - 1; workers->seats++)
		pthread_cond_signal(&workers->has_seat);
	take_jobs(workers);
	workers->seats = 0;
	while (workers->working)
		pthread_cond_wait(&workers->all_left, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
}

void workers_free(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->stopping = true;
	pthread_cond_broadcast(&workers->has_seat);
	pthread_mutex_unlock(&workers->lock);
	vec_each (thread, &workers->threads)
		pthread_join(*thread, NULL);
	vec_free(&workers->threads);
}

uint32_t worker_number(void)
{
	return number;
}

void worker_unlock(void)
{
	if (job_lock)
		pthread_mutex_unlock(job_lock);
}

void worker_lock(void)
{
	if (job_lock)
		pthread_mutex_lock(job_lock);
}
