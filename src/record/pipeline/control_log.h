/* Control events say what was done to the recording: pauses, dropped functions, triggers, options.
 * The log keeps them until they are written, and remembers the latest pauses and drops for the
 * checkpoints. */
#pragma once

#include "record/session/objects.h"

struct control_log {
	struct objects *objects;
	VEC(struct control_event) unwritten;
	VEC(struct control_event) offs; /* the latest pauses and drops */
};

void control_log_add(struct control_log *control_log, struct control_event event);
void control_log_write(struct control_log *control_log);
/* Maps each function id to the last time before `ticks` that it went off, and 0 to that of the
 * process. */
struct map control_log_last_offs(const struct control_log *control_log, uint32_t process,
				 uint64_t ticks);
void control_log_free(struct control_log *control_log);
