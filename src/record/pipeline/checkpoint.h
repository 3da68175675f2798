/* Follows which calls a thread has open, so that a reader can begin in the middle of its events. */
#pragma once

#include "record/pipeline/control_log.h"
#include "record/pipeline/shadow.h"

enum { FORKS_KEPT = 1024, CHECKPOINT_DEPTH_LIMIT = 20000 };

/* What all threads' trackers share. All zeros is ready for use. */
struct tracking {
	struct fork_point {
		uint64_t token;
		shadow_frames frames;
		bool inexact;
	} forks[FORKS_KEPT];
	uint32_t fork_count;
	uint32_t survivors[BLOCK_SLOTS];
};

/* The notes that still hold once they are past, in the order that a reader needs them. */
enum { LASTING_NOTES = 5 };

/* All zeros at the start of a stream. */
struct tracker {
	struct shadow shadow;
	struct stack_range signal_stack;
	uint64_t position;   /* of the next run */
	uint64_t fork_token; /* until the parent's calls have been found */
	uint64_t ceiling;    /* of those, the ones below this have ended */
	byte_vec notes[LASTING_NOTES];
	bool inexact; /* it has met coroutines or a gap */
	bool in_handler, has_forked;
};

void tracker_add(struct tracker *tracker, struct tracking *shared, const struct run *run);
/* Begins a stream with the calls of a checkpoint. */
void tracker_adopt(struct tracker *tracker, struct tracking *shared, const struct run *checkpoint);
/* Takes only the note that begins a stream, if the run has it. */
void tracker_introduce(struct tracker *tracker, const struct run *run);
/* Returns whether there is no parent's stack left to look for. */
bool tracker_inherit(struct tracker *tracker, struct tracking *shared);
/* Whether a reader would get the same from a checkpoint here as from all that came before. */
bool tracker_is_exact(struct tracker *tracker, struct tracking *shared);
/* Replaces `out` with the slots of a checkpoint. */
void tracker_checkpoint(const struct tracker *tracker, const struct journal *journal,
			uint32_t process, uint64_t ticks, slot_vec *out);
/* A copy that can go on by itself, without the notes. */
struct tracker tracker_branch(const struct tracker *tracker);
void tracker_free(struct tracker *tracker);
void tracking_free(struct tracking *shared);
