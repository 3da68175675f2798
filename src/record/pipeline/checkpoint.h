/* A checkpoint is a made-up sequence of entries that leads to the calls that a thread has open. A
 * reader can begin there: at a time window, or at the oldest event of a ring. This module follows
 * each thread's own stack to write one. It leaves out coroutines and signal stacks, and says when
 * that makes a checkpoint inexact. */
#pragma once

#include "record/pipeline/control_log.h"
#include "record/pipeline/live_engine.h"

enum { FORKS_KEPT = 1024, CHECKPOINT_DEPTH_LIMIT = 20000, LASTING_NOTES = 6 };

typedef VEC(struct frame) frame_list;

/* What all threads share. */
struct checkpointer {
	struct sink sink;
	struct live_engine live;
	const struct control_log *control_log;
	/* A child's events can come before its parent's, so it looks here for its calls later. */
	struct fork_point {
		uint64_t token;
		frame_list frames;
		bool inexact;
	} forks[FORKS_KEPT];
	uint32_t fork_count;
	struct map
		waiting; /* optional: token to a child's checkpoint, which gets its calls at once */
	slot_vec survivors;
	uint32_t next_entry; /* in the batch that is being fed */
};

/* So that a call which outlasts a ring still has its arguments. */
struct kept_arguments {
	uint64_t start; /* names the call */
	uint8_t *payload;
	uint32_t size;
};

/* Set `owner` and zero the rest at the start of a stream. */
struct checkpoint {
	struct block_info owner;
	struct live_thread thread;
	uint64_t position;             /* of the next run */
	uint64_t fork_token;           /* until the parent's calls have been found */
	frame_list inherited;          /* those calls */
	uint64_t ceiling;              /* the ones among them below this have ended */
	byte_vec notes[LASTING_NOTES]; /* the latest of each kind that a reader still needs */
	VEC(struct kept_arguments) arguments; /* of the open calls that have any, in order */
	size_t argument_slots;
	bool inexact; /* it has met coroutines or a gap */
	bool in_handler, has_forked;
};

void checkpointer_init(struct checkpointer *shared, const struct control_log *control_log);
void checkpointer_free(struct checkpointer *shared);

/* Moves the checkpoint past the run. */
void checkpoint_advance(struct checkpointer *shared, struct checkpoint *point,
			const struct slot_run *run);
/* Takes the slots of another checkpoint, or the note that begins a stream, without moving. */
void checkpoint_adopt(struct checkpointer *shared, struct checkpoint *point,
		      const struct slot_run *run);
/* Looks for the calls that the process was forked in. False while they are still missing. */
bool checkpoint_inherit(struct checkpointer *shared, struct checkpoint *point);
/* Whether a reader would get the same from the checkpoint as from all that came before. */
bool checkpoint_is_exact(struct checkpointer *shared, struct checkpoint *point);
/* Its slots, all at the time `ticks`, for the caller to free. */
slot_vec checkpoint_slots(struct checkpointer *shared, struct checkpoint *point, uint64_t ticks);
/* How many calls are open. */
size_t checkpoint_depth(struct checkpointer *shared, struct checkpoint *point);
void checkpoint_free(struct checkpoint *point);
