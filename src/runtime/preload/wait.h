/* Replaces the functions of libc that wait for a child. Only the parent learns how a child ended,
 * so it tells the recorder. All of them may run in a signal handler. */
#pragma once

/* Finds libc's own functions, which cannot be done safely in a signal handler. */
void wait_start(void);
