/* Control events say what was done to the recording: pauses, dropped functions, triggers, options.
 * The log keeps them until they are written, and remembers the latest pauses and drops for the
 * checkpoints. */
#pragma once

#include "record/session/objects.h"

typedef VEC(uint64_t) tick_vec;

struct control_log {
	struct objects *objects;
	VEC(struct control_event) unwritten;
	VEC(tick_vec) offs; /* the latest pauses of each process, and drops of each function */
	struct map offs_of; /* kind and subject to index + 1 */
	uint64_t off_count;
	struct map paused_since; /* the processes that are paused now, to ticks */
};

void control_log_add(struct control_log *control_log, struct control_event event);
void control_log_write(struct control_log *control_log);
/* When the last CONTROL_PAUSE or CONTROL_DROP of that subject up to `ticks` was, or 0. */
uint64_t control_log_last_off(const struct control_log *control_log, enum control_kind kind,
			      uint32_t subject, uint64_t ticks);
void control_log_free(struct control_log *control_log);
