#include "compat/xray/runtime/lanes.h"

#include "runtime/events/thread.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"
#include "runtime/sys/text.h"

/* A lane uses one block, and more only while a signal handler keeps an event from filling its
 * slot. Once all are waiting, that event is given up. */
enum { LANE_BLOCKS = 8 };

/* Whoever makes a lane busy has it to itself. A thread that finds its own lane busy or closed
 * does not wait: the recording is over. It may still write to its block until it notices. */
enum lane_state { LANE_FREE, LANE_OPEN, LANE_BUSY, LANE_CLOSED };

struct lane_block {
	struct block_info info;
	uint32_t fed;
	uint32_t dirty; /* slots to clear before the next use */
};

struct lane {
	struct lane *next;
	uint32_t state;
	uint32_t pid, tid;
	uint32_t is_late; /* its thread is past its last destructor, and will not give it back */
	uint8_t *spans;
	uint32_t first, count; /* the blocks that are not fed yet */
	struct lane_block blocks[LANE_BLOCKS];
	struct stream stream;
	_Alignas(uint64_t) uint8_t sink_state[SINK_STATE_LIMIT];
};

static const struct sink *sink;
static uint32_t recording; /* the process's number in it, or 0 if there is none */
static uint32_t lanes_pid;
static struct lane *lanes;
static __thread struct lane *own_lane;
static __thread bool is_ending;

static struct slot *slots_of(const struct lane *lane, uint32_t index)
{
	return (struct slot *)(lane->spans + (size_t)index * BLOCK_SPAN + BLOCK_GUARD);
}

static uint32_t last_filled(const struct slot *slots)
{
	uint32_t count = BLOCK_SLOTS;
	while (count && !slot_tag(&slots[count - 1]))
		count--;
	return count;
}

/* Feeds the blocks in order, and stops at a hole if no more than `may_wait` of them are left. */
static void feed(struct lane *lane, uint32_t may_wait)
{
	for (; lane->count; lane->count--, lane->first = (lane->first + 1) % LANE_BLOCKS) {
		struct lane_block *block = &lane->blocks[lane->first];
		const struct slot *slots = slots_of(lane, lane->first);
		bool is_closed = load_acquire(&block->info.state) == BLOCK_CLOSED;
		uint32_t used = is_closed ? block->info.used : last_filled(slots);
		if (used)
			block->fed +=
				stream_feed(&lane->stream, slots + block->fed, used - block->fed,
					    block->info.ticks, lane->count > may_wait);
		if (block->fed < used)
			return;
	}
	lane->first = 0;
}

static void finish(struct lane *lane)
{
	feed(lane, 0);
	stream_end(&lane->stream);
}

static void give(const struct block *block)
{
	struct lane *lane = own_lane;
	is_ending |= block->info->last;
	if (!compare_swap(&lane->state, LANE_OPEN, LANE_BUSY))
		return;
	block->info->state = BLOCK_CLOSED;
	((struct lane_block *)block->info)->dirty = block->info->used;
	if (block->info->last) {
		finish(lane);
		store_relaxed(&lane->tid, 0);
		own_lane = NULL;
	} else {
		feed(lane, LANE_BLOCKS - 1);
	}
	store_release(&lane->state, own_lane ? LANE_OPEN : LANE_FREE);
}

static struct lane *create_lane(void)
{
	uint8_t *memory =
		sys_allocate(sizeof(struct lane) + (size_t)(LANE_BLOCKS + 1) * BLOCK_SPAN);
	struct lane *lane = (struct lane *)memory;
	if (!lane)
		return NULL;
	lane->spans = (uint8_t *)(uintptr_t)align_up((uintptr_t)(lane + 1), BLOCK_SPAN);
	lane->state = LANE_BUSY;
	do
		lane->next = load_acquire(&lanes);
	while (!compare_swap(&lanes, lane->next, lane));
	return lane;
}

/* Takes over the lane of a thread that ended without giving it back. */
static bool reclaim(struct lane *lane)
{
	uint32_t state = load_acquire(&lane->state), owner = load_relaxed(&lane->tid);
	bool may_be_left = state == LANE_CLOSED || (state == LANE_OPEN && lane->is_late);
	/* Naming the owner in a swap lets one thread alone go on. */
	if (!may_be_left || !owner || sys(SYS_tgkill, process.pid, owner, 0) != -ESRCH ||
	    !compare_swap(&lane->tid, owner, 0))
		return false;
	if (compare_swap(&lane->state, LANE_OPEN, LANE_BUSY)) {
		finish(lane);
		return true;
	}
	return compare_swap(&lane->state, LANE_CLOSED, LANE_BUSY);
}

static struct lane *find_lane(void)
{
	for (struct lane *lane = load_acquire(&lanes); lane; lane = lane->next)
		if (compare_swap(&lane->state, LANE_FREE, LANE_BUSY) || reclaim(lane))
			return lane;
	return create_lane();
}

/* Returns the thread's lane, busy and ready for this recording, or NULL. */
static struct lane *enter_lane(void)
{
	struct lane *lane = own_lane && own_lane->pid == process.pid ? own_lane : NULL;
	if (lane && compare_swap(&lane->state, LANE_OPEN, LANE_BUSY))
		return lane;
	if (lane && !compare_swap(&lane->state, LANE_CLOSED, LANE_BUSY))
		return NULL;
	own_lane = lane = lane ? lane : find_lane();
	if (!lane)
		return NULL;
	lane->pid = process.pid;
	lane->is_late = is_ending;
	store_relaxed(&lane->tid, this_thread.tid);
	/* Either this sees the recording end, or lanes_end sees the lane busy. */
	if (__atomic_load_n(&recording, __ATOMIC_SEQ_CST) != this_thread.process) {
		store_release(&lane->state, LANE_CLOSED);
		return NULL;
	}
	memset(lane->sink_state, 0, sink->state_size);
	stream_begin(
		&lane->stream, sink,
		(struct writer){ lane->pid, lane->tid ? lane->tid : lane->pid, lane->sink_state });
	return lane;
}

static bool take(struct block *out, bool first)
{
	(void)first;
	struct lane *lane = enter_lane();
	if (!lane)
		return false;
	uint32_t index = (lane->first + lane->count++) % LANE_BLOCKS;
	struct lane_block *block = &lane->blocks[index];
	*out = (struct block){ &block->info, slots_of(lane, index), BLOCK_SLOTS };
	memset(out->slots, 0, (size_t)block->dirty * SLOT_SIZE);
	*block = (struct lane_block){ .dirty = BLOCK_SLOTS };
	store_release(&lane->state, LANE_OPEN);
	return true;
}

static void join(uint32_t number, bool forked)
{
	if (lanes_pid != process.pid)
		lanes = NULL;
	lanes_pid = process.pid;
	if (forked && sink->forget_parent)
		sink->forget_parent();
	store_release(&recording, number);
}

void lanes_begin(const struct sink *new_sink)
{
	static struct session session;
	static struct wide_count dropped;
	static struct backend backend = {
		.session = &session,
		.dropped = &dropped,
		.take = take,
		.give = give,
		.warn = startup_say,
		.join = join,
	};
	sink = new_sink;
	process_record(&backend);
}

static void close_lane(struct lane *lane)
{
	while (!compare_swap(&lane->state, LANE_OPEN, LANE_BUSY)) {
		uint32_t state = load_acquire(&lane->state);
		if (state == LANE_FREE || state == LANE_CLOSED)
			return;
		sys(SYS_sched_yield);
	}
	finish(lane);
	store_release(&lane->state, LANE_CLOSED);
}

void lanes_end(void)
{
	process_is_recording(); /* notices a fork */
	process_stop();
	__atomic_store_n(&recording, 0, __ATOMIC_SEQ_CST);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (lanes_pid != (uint32_t)sys(SYS_getpid))
		return;
	for (struct lane *lane = load_acquire(&lanes); lane; lane = lane->next)
		close_lane(lane);
}
