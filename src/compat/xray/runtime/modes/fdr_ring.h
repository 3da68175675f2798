/* The ring of buffers behind xray-fdr. A thread that needs a buffer takes the oldest that is not in
 * use, and overwrites it. Each buffer links to its thread's next one, so that a thread's records
 * can be written in order. */
#pragma once

#include "fluoro/xray.h"
#include "format/common.h"

enum { FDR_METADATA_SIZE = 16 };

/* The first byte of a metadata record. */
enum fdr_metadata {
	FDR_NEW_BUFFER = 0x01,
	FDR_NEW_CPU = 0x05,
	FDR_CLOCK_JUMP = 0x07,
	FDR_WALL_TIME = 0x09,
	FDR_CUSTOM_EVENT = 0x0b,
	FDR_ARGUMENT = 0x0d,
	FDR_EXTENTS = 0x0f,
	FDR_TYPED_EVENT = 0x11,
	FDR_PID = 0x13,
};

/* A buffer starts with this many records that say whose it is, and then a FDR_NEW_CPU. */
enum { FDR_OWNER_SIZE = 3 * FDR_METADATA_SIZE };

struct fdr_buffer {
	struct fdr_buffer *successor; /* its thread's next; stale once that one's `turn` changes */
	uint32_t successor_turn, turn;
	uint32_t taken, size;
	bool written;
	uint8_t extents[FDR_METADATA_SIZE];
	uint8_t records[];
};

static inline uint8_t *fdr_put_metadata(uint8_t *at, enum fdr_metadata kind, uint64_t first,
					uint32_t second)
{
	*at = (uint8_t)kind;
	store_le64(at + 8, 0);
	store_le64(at + 1, first);
	store_le32(at + 9, second);
	return at + FDR_METADATA_SIZE;
}

/* Not for a signal handler. False if the memory cannot be had. */
bool fdr_ring_create(uint64_t buffer_size, uint64_t buffer_count);
void fdr_ring_destroy(void);

/* These three are safe in a signal handler. */
void fdr_ring_clear(void);
/* Gives back `full`, which may be NULL, for an empty buffer. NULL if all are taken. */
struct fdr_buffer *fdr_ring_exchange(struct fdr_buffer *full);
void fdr_ring_release(struct fdr_buffer *buffer);

/* These two read the ring, once no thread has a buffer. Not for a signal handler. */
XRayBuffer fdr_ring_next(XRayBuffer previous);
bool fdr_ring_write(void);
