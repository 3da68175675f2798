/* Lets a program steer and annotate its own trace, from C or C++.
 *
 * `fluoro cc` links these functions in; so does `pkg-config --libs fluoro` or `fluoro-api`. While
 * no one is recording, each costs a load and a branch, and those with a result give false.
 * All are safe in any thread and in a signal handler, and leave errno alone. */
#ifndef FLUORO_FLUORO_H
#define FLUORO_FLUORO_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Whether this process's calls are being recorded right now. */
bool fluoro_is_recording(void);

/* Turn the recording of every thread on or off, by rewriting the sleds. `fluoro record --paused`
 * begins with it off. Each returns whether there is a recording to switch. */
bool fluoro_start(void);
bool fluoro_stop(void);

/* Makes a flight recorder save its window, and any other recorder write what it holds. It does not
 * wait for that. False unless `fluoro record` is recording. */
bool fluoro_snapshot(void);

/* Traces the functions that match a name or glob from now on, whatever the filters and the overhead
 * budget say. False if `fluoro record` knows of none. */
bool fluoro_trace_function(const char *name);

/* Names the calling thread in the trace, and nowhere else. Up to 63 bytes are kept. */
void fluoro_name_thread(const char *name);

/* Marks an instant with a value, such as a request id. Up to 256 bytes of a name are copied. */
void fluoro_mark(const char *name, uint64_t value);

/* Marks a stretch of the calling thread's time. Spans nest up to 64 deep, and need not line up with
 * calls. */
void fluoro_span_begin(const char *name, uint64_t value);
void fluoro_span_end(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
