#include "base/threads.h"

#include <sched.h>
#include <signal.h>

int thread_start_without_signals(pthread_t *out, const char *name, void *(*run)(void *),
				 void *argument)
{
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	int error = pthread_create(out, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (!error)
		pthread_setname_np(*out, name);
	return error;
}

unsigned cpus_available(void)
{
	cpu_set_t cpus; /* too small only on a machine with more CPUs than it has room for */
	return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (unsigned)CPU_COUNT(&cpus);
}

void thread_move_to_another_cpu(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed))
		return;
	cpu_set_t others = allowed;
	CPU_CLR((size_t)sched_getcpu(), &others);
	if (!sched_setaffinity(0, sizeof others, &others))
		sched_setaffinity(0, sizeof allowed, &allowed);
}
