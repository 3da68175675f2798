/* Starts a recording, and follows it through fork and exit. This is the top of the runtime: it
 * connects the parts below it, each of which calls only those to its left:
 *
 *   sys/  <-  process.h  <-  patch/  <-  buffer/  <-  events/  <-  recording.h  <-  start_*.c
 *
 * Not for a signal handler. */
#pragma once

#include "runtime/process.h"

/* Starts recording if the environment asks for it. */
void recording_start(char **arguments, char **environment);
/* In place of recording_start: tells the recorder why this program is not traced. */
void recording_decline(char **arguments, char **environment, const char *reason);
/* Starts recording to this back end, and patches what is loaded. */
void recording_trace(struct backend *backend);
/* The same without patching. It may be repeated after process_stop, with the same back end. */
void recording_join(struct backend *backend);
