/* Decodes an events chunk, in batches that fit the CPU's cache; format/pack.h has the layout. A
 * chunk starts with a table of steps, each a function, a kind and a move of the stack pointer. An
 * event is then the number of its step and a time, with anything larger in `extras`. */
#pragma once

#include "base/cursor.h"
#include "trace/read/index.h"

enum { BATCH_EVENTS = 512 };

struct unpack_step {
	int64_t move; /* of the stack pointer */
	uint32_t function, kind;
};

struct unpacker {
	byte_vec payload;
	VEC(struct unpack_step) steps;
	const uint8_t *codes, *times;
	struct cursor extras;
	uint32_t left;
	uint64_t sp, ticks; /* ticks count from the clock's origin */

	struct event events[BATCH_EVENTS];
	VEC(struct note) notes;
	size_t count;
};

/* Starts on `payload`. False if it is malformed. Without a `trace` it changes nothing that is
 * shared, and is also false if it would have to. */
bool unpacker_begin(struct unpacker *u, struct trace_index *index, struct trace *trace,
		    uint64_t first_ticks);
/* Decodes the next batch into `events` and `notes`. False if the rest is malformed. */
bool unpacker_next(struct unpacker *u, const struct trace_index *index);
void unpacker_destroy(struct unpacker *u);
