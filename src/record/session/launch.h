/* Starts the program with the runtime preloaded, and passes on the signals that are meant for it.
 * Once the program has ended, or if there is none, a signal stops the recording instead. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "record/session/program.h"

struct launch {
	const struct program *program;
	char **command;
	const char *runtime;
	const char *arena;  /* the value of ARENA_VARIABLE */
	unsigned *doorbell; /* changed by each signal, so that a wait on it cannot miss one */
	const string_vec *settings; /* "NAME=VALUE", for others of RECORDING_VARIABLES */
};

/* Call this before the recorder starts any thread. */
void launch_remember_signals(void);
bool launch_program(const struct launch *launch, pid_t *out, struct error *err);
/* Without a program: each signal is for the recorder. */
void launch_watch_signals(unsigned *bell);
/* After the program has ended, a signal is for the recorder. */
void launch_stop_forwarding(void);
/* When the program ended, by monotonic_ns; 0 if no signal has said so. */
uint64_t launch_end_ns(void);
bool launch_was_interrupted(void);
int launch_status_for_shell(int wait_status);
