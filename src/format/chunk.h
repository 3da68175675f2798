/* The layout of a trace file: a header, then chunks. Each chunk has its own header and checksums,
 * so damage to one does not affect the others. The payloads are written by pack.h, names.h and
 * control.h, and docs/trace-format.md describes the whole. */
#pragma once

#include "format/slot.h"

#define TRACE_MAGIC "\211FLUORO\n"
#define CHUNK_MAGIC "\211FLC"

enum {
	TRACE_VERSION = 2,
	TRACE_BYTE_ORDER_MARK = 0x01020304,
	CHUNK_SIZE_LIMIT = 16 << 20,
	CHUNK_SLOT_LIMIT = 65535,
};

enum trace_flag {
	TRACE_SELF_RECORDED = 1,
	TRACE_CYCLE_COUNTER = 2, /* otherwise ticks are CLOCK_MONOTONIC nanoseconds */
	TRACE_FINISHED = 4,
};

/* `version` is little-endian. The rest is updated in place, even on a full disk, and so is in
 * the writer's byte order. */
struct trace_header {
	char magic[8];
	uint32_t version;
	uint32_t byte_order;
	uint32_t size; /* where the chunks begin */
	uint32_t flags;
	struct wide_count dropped; /* events that never reached the file */
	struct wide_count length;  /* bytes of chunks that were written */
	uint32_t write_errno;
	uint32_t probe_ps; /* the cost of one event */
	uint64_t wall_ns;  /* CLOCK_REALTIME at the start */
	uint32_t skipped;  /* functions that a filter left out */
	uint32_t unused;
};

struct clock_pair {
	uint64_t ticks, ns;
};

/* What the processes of one recording share, in the arena or after the trace header. */
struct session {
	struct clock_pair origin;
	uint32_t cycle_counter;
	uint32_t streams, processes, function_ids; /* counters that hand out numbers */
};

enum chunk_type {
	CHUNK_EVENTS = 1,
	CHUNK_NAMES,
	CHUNK_ENDING,
	CHUNK_WARNING,
	CHUNK_LIVE, /* a block that a self-recording program has mapped */
	CHUNK_SITES,
	CHUNK_CHECKPOINT, /* entries of the calls that a stream had open at `position` */
	CHUNK_CONTROL,
	CHUNK_LAYOUTS, /* what the values of NOTE_ARGUMENTS and NOTE_RESULT mean */
	CHUNK_ACTIVITY,
	CHUNK_PLACES,
	CHUNK_HEADER, /* the trace's header as it is in the end, in a trace that was streamed */
};

enum chunk_flag {
	/* The thread ended here and left nothing behind: a reader of later times can skip all of
	   it. */
	CHUNK_ENDS_STREAM = 1,
};

enum chunk_codec { CODEC_NONE, CODEC_ZSTD };

enum ending_kind { ENDING_UNKNOWN, ENDING_EXIT, ENDING_SIGNAL, ENDING_EXEC, ENDING_RUNNING };

/* Little-endian in the file. */
struct chunk_header {
	char magic[4];
	uint8_t version, type, codec, flags;
	uint32_t stored_size, size;
	uint32_t stream, process, pid, tid;
	uint32_t slots, events;
	uint64_t position;
	uint64_t first_ticks, last_ticks;
	struct clock_pair origin, latest;
	uint32_t payload_checksum, header_checksum;
};

/* The payload of CHUNK_LIVE holds a block_info and then `slots` slots, which end at the last
 * multiple of `position` in the file that the payload reaches. `position` is the page size, or 1.
 */
static inline uint64_t live_block_offset(uint64_t chunk_end, uint64_t page_size, uint32_t slots)
{
	return (chunk_end & -page_size) - (uint64_t)slots * SLOT_SIZE - sizeof(struct block_info);
}

static inline uint32_t checksum(const void *data, size_t size)
{
	const uint64_t multiplier = 0x9e3779b97f4a7c15;
	const uint8_t *bytes = data;
	uint64_t sum = size + multiplier;
	for (; size >= 8; size -= 8, bytes += 8) {
		sum = (sum ^ load_le64(bytes)) * multiplier;
		sum ^= sum >> 32;
	}
	for (; size; size--, bytes++) {
		sum = (sum ^ *bytes) * multiplier;
		sum ^= sum >> 32;
	}
	return (uint32_t)(sum * multiplier >> 32);
}

static inline uint32_t chunk_header_checksum(const struct chunk_header *stored)
{
	return checksum(stored, offsetof(struct chunk_header, header_checksum));
}

/* Converts between the host's byte order and the file's, in either direction. */
static inline void chunk_header_swap(struct chunk_header *h)
{
	uint32_t *narrow[] = { &h->stored_size, &h->size,  &h->stream, &h->process,         &h->pid,
			       &h->tid,         &h->slots, &h->events, &h->payload_checksum };
	uint64_t *wide[] = { &h->position,  &h->first_ticks,  &h->last_ticks, &h->origin.ticks,
			     &h->origin.ns, &h->latest.ticks, &h->latest.ns };
	for (size_t i = 0; i < COUNT_OF(narrow); i++)
		*narrow[i] = htole32(*narrow[i]);
	for (size_t i = 0; i < COUNT_OF(wide); i++)
		*wide[i] = htole64(*wide[i]);
}

/* Makes a header ready to be written in front of its `stored_size` bytes of payload. */
static inline void chunk_seal(struct chunk_header *header, const void *payload)
{
	__builtin_memcpy(header->magic, CHUNK_MAGIC, sizeof header->magic);
	header->version = TRACE_VERSION;
	header->payload_checksum = payload ? checksum(payload, header->stored_size) : 0;
	chunk_header_swap(header);
	header->header_checksum = htole32(chunk_header_checksum(header));
}
