/* The drain takes slots out of the arena's blocks, gives them to the pipeline in each thread's
 * order, and frees the blocks. A slot that was reserved and not yet filled is a hole: the rest of
 * its block is held back until the hole is filled or the thread is gone. When a backlog builds up,
 * several workers each take the blocks of one thread at a time. */
#pragma once

#include "record/pipeline/pipeline.h"

enum drain_depth {
	DRAIN_FULL_CHUNKS, /* closed blocks, once a thread has enough for a chunk */
	DRAIN_CLOSED,      /* all closed blocks */
	DRAIN_OPEN,        /* all that has been written, also to open blocks */
	DRAIN_RECENT,      /* the same, and the blocks of threads that are gone are taken back */
	DRAIN_LAST,        /* the same, and nothing more will come to fill a hole */
};

/* What the recorder knows of a block that is in use. */
struct block_progress {
	struct block_info info; /* a copy */
	uint32_t index;
	uint32_t done;       /* slots that are in the trace */
	uint32_t available;  /* in this round */
	uint64_t ticks;      /* the full clock at or before the next slot */
	bool counted;        /* taken off the backlog */
	bool abandoned;      /* its holes are no longer waited for */
	uint64_t held_since; /* in rounds, while it waits for a hole to be filled; or 0 */
};

struct drain {
	const struct arena_server *server;
	struct pipeline *pipeline;
	struct processes *processes;
	struct control_log *control_log;
	/* A thread that was running when the recorder attached has a stream waiting for it. */
	uint32_t adopted_process;
	struct map stream_by_tid;
	struct block_progress *blocks;
	VEC(struct block_progress *) ready;
	struct workers workers;
	VEC(struct block_info) first_blocks; /* of new streams, until the caller takes them */
	uint64_t round;
	uint32_t held;
	bool starved;            /* a thread has run out of blocks */
	size_t open_after_sweep; /* blocks whose threads were alive when last asked after */
	uint64_t slots;          /* drained so far */
	bool spares_open;   /* set by the caller: leave the open blocks of live threads for later */
	uint64_t open_runs; /* taken from such blocks so far */
};

/* The first four fields are the caller's to set. */
void drain_init(struct drain *drain);
/* Looks at the blocks in use, and tells `processes` whose they are. */
void drain_scan(struct drain *drain);
/* Drains what drain_scan found. Returns how many closed blocks that was, drained or not. */
size_t drain_blocks(struct drain *drain, enum drain_depth depth);
void drain_free(struct drain *drain);
