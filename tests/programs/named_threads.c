/* Names three threads after their first calls, and ends while they run: by exit, or by SIGKILL if
 * it has an argument. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_barrier_t all_named;

static void *run(void *how)
{
	if (*(char *)how == 's')
		pthread_setname_np(pthread_self(), "by-itself");
	else if (*(char *)how == 'p')
		prctl(PR_SET_NAME, "by-prctl");
	pthread_barrier_wait(&all_named);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	pthread_t thread;
	(void)argv;
	pthread_barrier_init(&all_named, NULL, 4);
	pthread_create(&thread, NULL, run, "self");
	pthread_create(&thread, NULL, run, "prctl");
	pthread_create(&thread, NULL, run, "creator");
	pthread_barrier_wait(&all_named);
	pthread_setname_np(thread, "by-creator");
	return argc > 1 ? raise(SIGKILL) : 0;
}
