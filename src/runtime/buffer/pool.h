/* The thread buffers of the back ends that empty their blocks inside the process: the file back end
 * and that of XRay's modes. Only one of them is ever in use. A buffer is some blocks, followed by a
 * struct of the back end's that begins with a thread_buffer. Buffers are reused and never freed,
 * so the list needs no lock. Safe in a signal handler.
 *
 * The arena back end has no use for this: the recorder owns its blocks and frees them. */
#pragma once

#include "format/slot.h"

/* The thread that makes a buffer busy has it to itself. A held buffer has events that are yet to be
 * written. A closed one belongs to a recording that is over, but its thread may not know yet. */
enum buffer_state { BUFFER_FREE, BUFFER_BUSY, BUFFER_HELD, BUFFER_CLOSED };

struct thread_buffer {
	struct thread_buffer *next;
	uint32_t state;
	uint32_t owner;    /* a thread that may end without giving the buffer back; or 0 */
	uint32_t capacity; /* of each block, in slots */
};

struct buffer_spec {
	uint32_t block_count, capacity;
	size_t size;                                   /* of the back end's struct */
	bool (*prepare)(struct thread_buffer *buffer); /* optional: sets up a new, zeroed buffer */
	bool (*reclaim)(
		struct thread_buffer *buffer); /* tries to empty a used one and make it busy */
};

extern struct thread_buffer *pool_buffers;
extern __thread struct thread_buffer *pool_own_buffer; /* the last that this thread claimed */
extern __thread bool pool_thread_is_ending; /* its destructor has run, and will not again */

/* Finds, reclaims or creates a buffer, and returns it busy. NULL on failure. */
struct thread_buffer *pool_claim(const struct buffer_spec *spec);
/* Empties the pool in a forked child, where its buffers are the parent's. */
void pool_forget(void);
/* True for exactly one caller, once the buffer's owner has ended. */
bool buffer_take_from_dead_owner(struct thread_buffer *buffer);

/* Blocks are counted back from the struct. */
static inline struct slot *buffer_slots(struct thread_buffer *buffer, uint32_t block)
{
	return (struct slot *)((char *)buffer - (size_t)block * BLOCK_SPAN) - buffer->capacity;
}
