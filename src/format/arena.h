/* The arena: the memory that `fluoro record` shares with the processes it traces. It holds their
 * blocks of events, and the requests by which they ask the recorder for something. It is made of
 * System V segments, which need no descriptor or path, outlive a crash, and are freed with their
 * last user. A traced program can overwrite any of it, so the recorder trusts nothing that it reads
 * here.
 *
 * One segment is the header, struct arena, which names the others. Blocks come in extents, which a
 * process maps when it needs them. A segment can only be attached whole, so the extents are spread
 * over several of growing size, and a process with tight limits does without the larger ones.
 *
 * The states of a request. The client asks, and the recorder is the server:
 *
 *   FREE --claim--> WRITING --send--> ASKED --answer--> ANSWERED --read--> FREE
 *                                       |
 *                                       +--time out--> GIVEN_UP --discard--> FREE
 *
 * The recorder answers and discards; the client makes the other moves. No one waits for a warning,
 * so the recorder takes it from ASKED straight to FREE. It also frees a request that stays WRITING
 * or ANSWERED for long, since its client may have been killed. Each claim has a new ticket, and
 * every move is a compare-and-swap of ticket and state together. So a client that was only slow
 * finds that its request is gone, and asks again. */
#pragma once

#include "format/chunk.h"
#include "format/coarse_clock.h"
#include "format/control.h"
#include "format/environment.h"

/* ARENA_VARIABLE holds "ID:BLOCKS": the segment's id and its number of blocks. */
/* Raise both with each change to this file's layout. RUNTIME_SECTION begins with the mark. */
#define ARENA_MAGIC 0x464c4108
#define ARENA_MARK "arena 8"

enum {
	ARENA_BLOCK_LIMIT = 16384,
	EXTENT_BLOCKS = 4,
	EXTENT_SIZE = EXTENT_BLOCKS * BLOCK_SPAN,
	ARENA_EXTENT_LIMIT = ARENA_BLOCK_LIMIT / EXTENT_BLOCKS,
	ARENA_SEGMENT_COUNT = 7,
	SKIP_BITS = 2,
	ARENA_SKIPPED_SIZE = FUNCTION_ID_LIMIT / 8 * SKIP_BITS,
	ARENA_REQUEST_COUNT = 16,
	ARENA_START_COUNT = 256,
	ARENA_END_COUNT = 512,
	ARENA_PAUSE_COUNT = 1024,
	ARENA_TEXT_SIZE = 4096,
	/* Threads wait for the recorder while this many closed blocks are unread. */
	ARENA_BACKLOG_LIMIT = 512,
	/* Threads that never wait drop their events instead, while this many are. */
	ARENA_LIVE_BACKLOG_LIMIT = 4096,
	/* A recorder whose heartbeat stands still for this long is not waited for. */
	ARENA_PATIENCE_MS = 2000,
	PROBE_SAMPLE_EVENTS = 64,
};

enum request_state {
	REQUEST_FREE,
	REQUEST_WRITING,
	REQUEST_ASKED,
	REQUEST_ANSWERED,
	REQUEST_GIVEN_UP,
	REQUEST_TICKET_STEP = 8, /* a state is below this, and a ticket is a multiple of it */
};
enum request_kind {
	REQUEST_OBJECT = 1,
	REQUEST_WARNING,
	REQUEST_FUNCTION, /* answered with whether the pattern matches any */
	REQUEST_SNAPSHOT, /* answered with 1 and the trace's path, or with 0 and an error */
	/* Like REQUEST_OBJECT, but answered with the id + 1 of the segment that holds its plan. */
	REQUEST_PROGRAM_PLAN,
	REQUEST_LIBRARY_PLAN,
};

struct arena_request {
	uint32_t state; /* plus the ticket */
	uint32_t kind;
	uint64_t inode;
	uint32_t pid, fd; /* where the client has the object open */
	uint32_t process;
	uint32_t function_count;
	uint32_t answer; /* for an object, its first id; 0 if it cannot be traced */
	uint32_t unused;
	char text[ARENA_TEXT_SIZE]; /* a path, a warning or a pattern */
};

/* When either word changes, each process works out again which of its sleds should be on. */
struct patch_generation {
	uint32_t count;
	uint32_t owner; /* a robust futex: the kernel marks it when the recorder dies */
};

/* Says that a program started under this pid, so any earlier one with that pid has called exec. */
struct arena_start {
	uint64_t ticks;
	uint32_t pid, process;
	uint32_t pid_namespace, unused; /* as in block_info */
};

/* Says that a process called fluoro_stop or fluoro_start. No one waits for it to be read. */
struct arena_pause {
	uint64_t ticks;
	uint32_t process;
	uint32_t
		kind; /* CONTROL_PAUSE or CONTROL_RESUME, PAUSE_WRITING before that, or 0 if free */
};

#define PAUSE_WRITING UINT32_MAX

/* Says how a child ended, which only its parent learns. `pid` is stored last. */
struct arena_end {
	uint32_t pid, pid_namespace; /* as in block_info */
	int32_t status;              /* as from waitpid */
};

/* Every function entry may read `generation`, so it has a cache line of its own. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct arena {
	uint32_t magic;
	uint32_t block_count;
	uint32_t recorder_pid;
	uint32_t pid_namespace;
	struct session session;
	uint32_t segments[ARENA_SEGMENT_COUNT]; /* the ids of those that hold extents */
	/* It has SKIP_BITS for each function id, for an enum skip. The recorder raises
	 * `generation` to have a change applied. */
	uint32_t skipped_segment;
	/* With `capturing`, it holds a struct capture_table. */
	uint32_t capture_segment, capturing;
	uint32_t filtering; /* whether any of those bits can be set */
	uint32_t live;      /* threads never wait for the recorder */
	uint32_t polling;   /* entries check `generation`, so that changes apply at once */
	uint32_t planning;  /* objects may have a plan; see plan.h */
	_Alignas(64) struct patch_generation generation;
	_Alignas(64) struct coarse_clock coarse_clock;

	/* The recorder keeps raising this, to show that it is still working. */
	_Alignas(64) uint32_t heartbeat;
	uint32_t doorbell; /* a futex that the recorder sleeps on */
	uint32_t dozing;   /* it is in a long sleep, so wake it when a block is closed */
	uint32_t finished; /* the recorder will read no more */
	uint32_t backlog;  /* closed blocks that it has yet to read */
	uint32_t closed;   /* blocks so far */
	uint32_t starved;  /* a thread found no block, so the recorder should free all it can */
	uint32_t sweeps;   /* how often it has done so */
	uint32_t holes_given_up; /* it has freed a block that a living thread may yet write to */
	uint32_t start_count, end_count, pause_count;
	uint32_t lost_pauses, lost_warnings; /* set when there was no room for one */
	uint32_t snapshots;                  /* how many NOTE_SNAPSHOT notes have been written */
	uint32_t patch_us;                   /* time that processes have spent on patching */
	uint32_t probe_samples;
	struct wide_count probe_ticks, dropped;
	struct wide_count capture_ticks; /* time spent on following pointers for --args */

	struct arena_start starts[ARENA_START_COUNT];
	struct arena_end ends[ARENA_END_COUNT];
	struct arena_pause pauses[ARENA_PAUSE_COUNT];
	struct arena_request requests[ARENA_REQUEST_COUNT];
	uint32_t taken[ARENA_EXTENT_LIMIT]; /* a bit for each block that a thread has claimed */
};

enum skip {
	SKIP_NOT,
	SKIP_FOR_NOW,  /* its sleds are to be off */
	SKIP_FOR_GOOD, /* and its detours undone */
	SKIP_NEVER,    /* like SKIP_NOT, and it does not use the coarse clock */
};

static inline enum skip skip_get(const uint32_t *skipped, uint32_t id)
{
	return load_relaxed(&skipped[id * SKIP_BITS / 32]) >> id * SKIP_BITS % 32 & 3;
}

/* Only the recorder writes. */
static inline void skip_set(uint32_t *skipped, uint32_t id, enum skip skip)
{
	uint32_t *word = &skipped[id * SKIP_BITS / 32], shift = id * SKIP_BITS % 32;
	store_relaxed(word, (*word & ~(UINT32_C(3) << shift)) | (uint32_t)skip << shift);
}

/* One use of a request's slot. */
struct request_claim {
	struct arena_request *request; /* NULL if there was no free slot */
	uint32_t ticket;
};

static inline struct request_claim request_claim(struct arena *arena)
{
	for (size_t i = 0; i < ARENA_REQUEST_COUNT; i++) {
		struct arena_request *request = &arena->requests[i];
		uint32_t state = load_relaxed(&request->state),
			 ticket = state + REQUEST_TICKET_STEP;
		if (state % REQUEST_TICKET_STEP == REQUEST_FREE &&
		    compare_swap(&request->state, state, ticket + REQUEST_WRITING))
			return (struct request_claim){ request, ticket };
	}
	return (struct request_claim){ 0 };
}

static inline bool request_is(struct request_claim claim, enum request_state state)
{
	return load_acquire(&claim.request->state) == claim.ticket + state;
}

static inline bool request_move(struct request_claim claim, enum request_state from,
				enum request_state to)
{
	return compare_swap(&claim.request->state, claim.ticket + from, claim.ticket + to);
}

/* The first extent of a segment. */
static inline uint32_t arena_segment_start(uint32_t segment)
{
	static const uint16_t starts[ARENA_SEGMENT_COUNT + 1] = {
		0, 4, 12, 28, 92, 348, 1372, ARENA_EXTENT_LIMIT
	};
	return starts[segment];
}

static inline uint32_t arena_segment_of(uint32_t extent)
{
	uint32_t segment = 0;
	while (extent >= arena_segment_start(segment + 1))
		segment++;
	return segment;
}

/* An extent describes its blocks in the guard of the first, which has no slots. */
static inline struct block_info *extent_info(char *extent, uint32_t block)
{
	_Static_assert(EXTENT_BLOCKS * sizeof(struct block_info) <= BLOCK_GUARD, "they fit");
	return (struct block_info *)(void *)extent + block;
}

static inline struct slot *extent_slots(char *extent, uint32_t block)
{
	return (struct slot *)(void *)(extent + (size_t)block * BLOCK_SPAN + BLOCK_GUARD);
}
