/* Replaces the functions of libc that run a program, so that the recording can follow it: see
 * environment.h. libc calls its own execve directly, so each of them has to be replaced. */
#pragma once

/* Finds the real functions, which cannot be done safely after a fork or in a signal handler. */
void exec_start(void);
