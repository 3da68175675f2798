/* A thread is cancelled two calls down; a cleanup handler and key destructors run after that.
 * flags: -pthread
 * exit: 0
 * stdout: cancelled=1 cleaned=1 destroyed=3
 * calls: main=1 worker=1 outer=1 blocked=1 clean=1 destroy=3 count=3
 * stack: worker;outer;blocked
 * stack: destroy;count
 * never: blocked;clean
 * never: blocked;destroy
 * never: worker;destroy
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_key_t key;
static volatile int armed = 1, cleaned, destroyed, sink;

NOINLINE void count(void)
{
	destroyed++;
}
NOINLINE void clean(void *argument)
{
	cleaned += !argument;
}

/* Setting the value again asks for another round of destructors. */
NOINLINE void destroy(void *value)
{
	count();
	if (destroyed < 3)
		pthread_setspecific(key, value);
	sink++;
}

NOINLINE void blocked(void)
{
	while (armed)
		pause();
}
NOINLINE void outer(void)
{
	blocked();
	sink++;
}

NOINLINE void *worker(void *argument)
{
	pthread_setspecific(key, &key);
	pthread_cleanup_push(clean, argument);
	outer();
	pthread_cleanup_pop(0);
	return argument;
}

int main(void)
{
	pthread_t thread;
	void *result;
	pthread_key_create(&key, destroy);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("cancelled=%d cleaned=%d destroyed=%d\n", result == PTHREAD_CANCELED, cleaned,
	       destroyed);
	return 0;
}
