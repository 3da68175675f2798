/* Starts the tools' extra threads. */
#pragma once

#include <pthread.h>

/* Signals must go to the main thread, whose sleep they end. Returns an error number, or 0. */
int thread_start_without_signals(pthread_t *out, const char *name, void *(*run)(void *),
				 void *argument);
/* How many CPUs this process may run on. */
unsigned cpus_available(void);
/* Moves the calling thread, once. It may be moved back at any time. */
void thread_move_to_another_cpu(void);
