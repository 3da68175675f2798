/* The log holds the settled stretches of each stream, and writes them to the trace. With a flight
 * recorder it keeps only what lies within the rings, or within windows that are yet to be
 * written. */
#pragma once

#include "record/activity/places.h"
#include "record/flight/flight.h"

struct activity_log {
	struct trace_writer *writer;
	uint64_t period_ns; /* between samples, or 0 */
	uint32_t flags;
	struct map streams; /* to their stretches */
	struct places places;
};

/* Takes over the first `count` of the thread's stretches, for its stream. */
void log_take(struct activity_log *log, const struct watched_threads *threads,
	      struct watched_thread *thread, size_t count);
/* Drops what the flight recorder will not need. What ends after `recent` stays in any case, since
 * its events may not have reached a ring yet. */
void log_trim(struct activity_log *log, const struct flight *flight, uint64_t recent);
void log_write(struct activity_log *log);
void log_free(struct activity_log *log);
