/* The memory that `fluoro record` shares with the processes it traces: one System V segment.
 * That needs no descriptor or path, outlives a crash, and is gone when its last user is.
 * Nothing in it can be trusted by the recorder. */
#pragma once

#include "format/chunk.h"
#include "format/control.h"

/* Holds "ID:BLOCKS": the segment's id and its number of blocks. */
#define ARENA_VARIABLE "FLUORO_ARENA"
/* Set to 1 by the options of `fluoro record` that have these names. */
#define CALL_SITES_VARIABLE "FLUORO_CALL_SITES"
#define EXACT_TAILS_VARIABLE "FLUORO_EXACT_TAILS"
#define PAUSED_VARIABLE "FLUORO_PAUSED"
/* Marks a program that is linked with libfluoro.a. */
#define RUNTIME_SECTION ".fluoro_runtime"
#define ARENA_MAGIC 0x464c4102 /* the last byte counts changes to this file's layout */

enum {
	ARENA_BLOCK_LIMIT = 16384,
	ARENA_REQUEST_COUNT = 16,
	ARENA_START_COUNT = 256,
	ARENA_TEXT_SIZE = 4096,
	/* Threads wait for the recorder while this many closed blocks are unread. */
	ARENA_BACKLOG_LIMIT = 512,
	/* A recorder whose heartbeat stands still for this long is not waited for. */
	ARENA_PATIENCE_MS = 2000,
	PROBE_SAMPLE_EVENTS = 64,
};

enum request_state {
	REQUEST_FREE,
	REQUEST_WRITING,
	REQUEST_ASKED,
	REQUEST_ANSWERED,
	REQUEST_GIVEN_UP
};
enum request_kind {
	REQUEST_OBJECT = 1,
	REQUEST_WARNING,
	REQUEST_PAUSE,
	REQUEST_RESUME,
	REQUEST_FUNCTION, /* answered with whether the pattern matches any */
	REQUEST_SNAPSHOT, /* answered with 1 and the trace's path, or with 0 and the trouble */
};

struct arena_request {
	uint32_t state, kind;
	uint64_t inode, ticks;
	uint32_t pid, fd; /* where the asker has the object open */
	uint32_t process;
	uint32_t function_count;
	uint32_t answer; /* for an object, its first id; 0 if it cannot be traced */
	uint32_t unused;
	char text[ARENA_TEXT_SIZE]; /* a path, a warning or a pattern */
};

/* A process looks again at which sleds should be on whenever either word has changed. */
struct patch_generation {
	uint32_t count;
	uint32_t owner; /* a robust futex: the kernel marks it when the recorder dies */
};

/* A program began in this process, so an earlier one there ended by exec. */
struct arena_start {
	uint64_t ticks;
	uint32_t pid, process;
};

/* Entries read the orders, so these have a cache line of their own. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct arena {
	uint32_t magic;
	uint32_t block_count;
	uint32_t recorder_pid;
	uint32_t pid_namespace;
	struct session session;
	uint32_t filtering; /* whether any bit can be set in `skipped` */
	uint32_t polling;   /* orders are to be followed at once */
	_Alignas(64) struct patch_generation generation;

	_Alignas(64) uint32_t heartbeat;
	uint32_t doorbell; /* a futex that the recorder sleeps on */
	uint32_t dozing;   /* it sleeps long, so ring for a closed block too */
	uint32_t finished; /* it will read no more */
	uint32_t backlog;
	uint32_t start_count;
	uint32_t snapshots; /* asked for by a note */
	uint32_t patch_us;  /* spent in following orders */
	uint32_t probe_samples;
	struct wide_count probe_ticks, dropped;

	struct arena_start starts[ARENA_START_COUNT];
	struct arena_request requests[ARENA_REQUEST_COUNT];
	/* By function id: set before an object's answer, and changed by orders. */
	uint32_t skipped[FUNCTION_ID_LIMIT / 32];
	uint32_t taken[ARENA_BLOCK_LIMIT / 32];
	_Alignas(64) struct block_info blocks[ARENA_BLOCK_LIMIT];
};

/* The segment is attached at a multiple of BLOCK_SPAN. */
static inline size_t arena_span_offset(uint32_t block)
{
	return (size_t)align_up(sizeof(struct arena), BLOCK_SPAN) + (size_t)block * BLOCK_SPAN;
}

static inline struct slot *arena_slots(struct arena *arena, uint32_t block)
{
	return (struct slot *)((char *)arena + arena_span_offset(block) + BLOCK_GUARD);
}
