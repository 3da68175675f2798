#include "record/pipeline/drain.h"

#include "record/session/ticker.h"

enum { CHUNK_BLOCKS = CHUNK_SLOT_LIMIT / BLOCK_SLOTS };

/* A signal handler that interrupts an event leaves a hole until it returns, or for ever if it
 * leaves by siglongjmp. Up to this share of the blocks wait for that. */
enum { HELD_SHARE = 64 };
/* With a ring the wait is short, or the ring would have moved on past the rest of the block. */
enum { RING_HOLE_ROUNDS = 20 };
/* Fewer open blocks than this are not worth a sweep. */
enum { SWEEP_SLACK = 8 };
/* A round takes one more worker for each backlog of this many slots. One that keeps up finds less.
 */
enum { SLOTS_PER_WORKER = 3 * CHUNK_SLOT_LIMIT };

void drain_init(struct drain *drain)
{
	drain->blocks = xcalloc(drain->server->block_count, sizeof *drain->blocks);
	workers_init(&drain->workers);
}

/* Gives a block of a thread that was found on attaching the stream that holds its open calls. */
static void renumber(struct drain *drain, struct block_info *info)
{
	uint64_t known = info->process == drain->adopted_process
				 ? map_get(&drain->stream_by_tid, info->tid)
				 : 0;
	/* A later thread may have been given the same id. */
	if (!known || (known >> 32 && known >> 32 != info->stream))
		return;
	map_put(&drain->stream_by_tid, info->tid, map_pair(info->stream, (uint32_t)known));
	info->stream = (uint32_t)known;
}

static void scan_block(struct drain *drain, uint32_t index)
{
	struct block_info *shared = server_block(drain->server, index);
	struct block_progress *block = &drain->blocks[index];
	uint32_t state = load_acquire(&shared->state);
	if (state == BLOCK_FREE)
		return;
	if (block->info.state == BLOCK_FREE) {
		*block = (struct block_progress){ .info = *shared, .index = index };
		block->ticks = block->info.ticks;
		block->info.state = BLOCK_OPEN;
		renumber(drain, &block->info);
		processes_add(drain->processes, &block->info);
		if (!map_get(&drain->pipeline->streams, block->info.stream))
			vec_push(&drain->first_blocks, block->info);
	}
	if (state == BLOCK_CLOSED && block->info.state == BLOCK_OPEN) {
		block->info.state = BLOCK_CLOSED;
		block->info.last = load_relaxed(&shared->last);
		block->info.used = load_relaxed(&shared->used);
		block->info.used = MAX(MIN(block->info.used, BLOCK_SLOTS), block->done);
	}
	vec_push(&drain->ready, block);
}

void drain_scan(struct drain *drain)
{
	drain->starved |= __atomic_exchange_n(&drain->server->arena->starved, 0, __ATOMIC_ACQUIRE);
	drain->round++;
	drain->ready.count = 0;
	for (uint32_t extent = 0; extent < drain->server->block_count / EXTENT_BLOCKS; extent++)
		for (uint32_t taken = load_relaxed(&drain->server->arena->taken[extent]) %
				      (1 << EXTENT_BLOCKS);
		     taken; taken &= taken - 1)
			scan_block(drain, extent * EXTENT_BLOCKS + (uint32_t)__builtin_ctz(taken));
}

static struct slot *slots_of(const struct drain *drain, const struct block_progress *block)
{
	return server_slots(drain->server, block->index);
}

static void take_off_backlog(struct drain *drain, struct block_progress *block)
{
	if (!block->counted)
		fetch_add(&drain->server->arena->backlog, UINT32_MAX);
	block->counted = true;
}

static void release(struct drain *drain, struct block_progress *block)
{
	struct arena *arena = drain->server->arena;
	bool closed = block->info.state == BLOCK_CLOSED;
	if (block->info.last || !closed)
		pipeline_end_stream(drain->pipeline, &block->info);
	drain->held -= block->held_since != 0;
	worker_unlock();
	memset(slots_of(drain, block), 0, (size_t)block->available * SLOT_SIZE);
	worker_lock();
	block->info.state = BLOCK_FREE;
	store_relaxed(&server_block(drain->server, block->index)->state, BLOCK_FREE);
	__atomic_fetch_and(&arena->taken[block->index / EXTENT_BLOCKS],
			   ~(1U << block->index % EXTENT_BLOCKS), __ATOMIC_RELEASE);
	/* This comes last: a thread that sees no backlog expects no more blocks to come free. */
	if (closed)
		take_off_backlog(drain, block);
}

static void pass_on(struct drain *drain, struct block_progress *block)
{
	uint32_t count = block->available - block->done;
	struct slot_run run = { &block->info, block->info.position + block->done,
				block->ticks, slots_of(drain, block) + block->done,
				count,        count };
	if (!count)
		return;
	pipeline_add(drain->pipeline, &run, block->abandoned);
	block->done += run.count;
	block->ticks = run_last_ticks(&run);
	drain->slots += run.count;
}

static void settle(struct drain *drain, struct block_progress *block, enum drain_depth depth)
{
	bool closed = block->info.state == BLOCK_CLOSED;
	if (!closed && block->abandoned && processes_thread_is_gone(drain->processes, &block->info))
		pipeline_end_calls(drain->pipeline, &block->info,
				   processes_end_of(drain->processes, block->info.process));
	if (depth == DRAIN_LAST || !(closed || block->abandoned))
		return;
	if (block->done == block->available) {
		release(drain, block);
	} else if (!block->held_since) {
		if (closed)
			take_off_backlog(drain, block);
		block->held_since = drain->round;
		drain->held++;
	}
}

static void drain_together(struct drain *drain, struct block_progress **blocks, size_t count,
			   enum drain_depth depth)
{
	for (size_t i = 0; i < count; i++) {
		pass_on(drain, blocks[i]);
		ticker_poll();
		settle(drain, blocks[i], depth);
		ticker_poll();
	}
	if (!drain->pipeline->flight)
		chunker_flush(pipeline_chunker(drain->pipeline));
	server_beat(drain->server);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block_info *a = &(*(struct block_progress *const *)left)->info;
	const struct block_info *b = &(*(struct block_progress *const *)right)->info;
	return a->stream != b->stream ? COMPARE(a->stream, b->stream)
				      : COMPARE(a->position, b->position);
}

static bool follows(const struct block_progress *earlier, const struct block_progress *later)
{
	return later->info.stream == earlier->info.stream && !later->done &&
	       later->info.position == earlier->info.position + earlier->available &&
	       later->ticks - earlier->ticks < LONG_PAUSE;
}

/* Its thread is alive, and has to keep the block mapped in case it fills the hole after all. */
static void give_up_hole(struct drain *drain, struct block_progress *block)
{
	store_release(&drain->server->arena->holes_given_up, 1);
	block->abandoned = true;
}

static void give_up_oldest_hole(struct drain *drain)
{
	struct block_progress *oldest = NULL;
	vec_each (each, &drain->ready)
		if ((*each)->held_since && !(*each)->abandoned &&
		    (!oldest || (*each)->held_since < oldest->held_since))
			oldest = *each;
	if (oldest)
		give_up_hole(drain, oldest);
}

/* Decides how much of a block to read. False if it has nothing to give in this round. */
static bool measure(struct drain *drain, struct block_progress *block, enum drain_depth depth,
		    uint64_t now)
{
	const struct slot *slots = slots_of(drain, block);
	bool closed = block->info.state == BLOCK_CLOSED;
	bool overdue = drain->pipeline->flight && block->held_since &&
		       drain->round - block->held_since > RING_HOLE_ROUNDS;
	if (depth == DRAIN_LAST)
		block->abandoned = true;
	else if (overdue)
		give_up_hole(drain, block);
	if (closed) {
		block->available = block->info.used;
		return !block->held_since || block->abandoned || slot_tag(&slots[block->done]);
	}
	if (depth < DRAIN_OPEN && !block->abandoned)
		return false;
	if (block->abandoned) {
		/* It may have been closed since the scan, which matters to the backlog. */
		if (load_acquire(&server_block(drain->server, block->index)->state) == BLOCK_CLOSED)
			block->info.state = BLOCK_CLOSED;
		block->available = MAX(slots_filled(slots, BLOCK_SLOTS), block->done);
		return true;
	}
	if (drain->spares_open)
		return false;
	for (block->available = block->done;
	     block->available < BLOCK_SLOTS && slot_tag(&slots[block->available]);)
		block->available++;
	if (block->available == block->done && now - block->ticks > LONG_PAUSE)
		block->ticks = now - LONG_PAUSE;
	drain->open_runs += block->available > block->done;
	return block->available > block->done;
}

static bool awaits_its_thread(const struct block_progress *block)
{
	return (block->info.state == BLOCK_OPEN || block->held_since) && !block->abandoned;
}

/* A process that ends leaves its blocks open. Asking after their threads takes a system call each,
 * so between flushes it is done only when they have doubled, or when blocks have run out. */
static void sweep(struct drain *drain, enum drain_depth depth, bool starved)
{
	size_t open = 0;
	vec_each (block, &drain->ready)
		open += awaits_its_thread(*block);
	if (!starved && depth != DRAIN_RECENT && open < 2 * drain->open_after_sweep + SWEEP_SLACK)
		return;
	drain->open_after_sweep = 0;
	vec_each (each, &drain->ready) {
		struct block_progress *block = *each;
		if (!awaits_its_thread(block))
			continue;
		block->abandoned = processes_thread_is_gone(drain->processes, &block->info) ||
				   (starved && processes_is_zombie(&block->info));
		drain->open_after_sweep += !block->abandoned;
	}
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct control_event *)left)->ticks,
		       ((const struct control_event *)right)->ticks);
}

/* This follows the measuring of blocks, so a pause is known before any slot that came after it. */
static void take_pauses(struct drain *drain)
{
	VEC(struct control_event) events = { 0 };
	for (size_t i = 0; i < ARENA_PAUSE_COUNT; i++) {
		struct arena_pause *pause = &drain->server->arena->pauses[i];
		uint32_t kind = load_acquire(&pause->kind);
		if (kind != CONTROL_PAUSE && kind != CONTROL_RESUME)
			continue;
		vec_push(&events,
			 ((struct control_event){ kind, pause->process, pause->ticks, 0 }));
		store_release(&pause->kind, 0);
	}
	vec_sort(&events, compare_times);
	vec_each (event, &events)
		control_log_add(drain->control_log, *event);
	vec_free(&events);
}

/* Consecutive blocks that make one chunk. */
struct block_group {
	struct block_progress **blocks;
	size_t count;
};

/* What a round drains. The groups of one stream are one job, so that they stay in order. */
struct drain_plan {
	struct drain *drain;
	enum drain_depth depth;
	VEC(struct block_group) groups;
	VEC(size_t) job_starts; /* indexes of groups */
	uint64_t slots;
};

static void plan_group(struct drain_plan *plan, struct block_group group)
{
	if (!plan->groups.count ||
	    vec_last(&plan->groups)->blocks[0]->info.stream != group.blocks[0]->info.stream)
		vec_push(&plan->job_starts, plan->groups.count);
	vec_push(&plan->groups, group);
	for (size_t i = 0; i < group.count; i++)
		plan->slots += group.blocks[i]->available - group.blocks[i]->done;
}

static void drain_stream(void *context, size_t job)
{
	const struct drain_plan *plan = context;
	for (size_t i = plan->job_starts.items[job]; i < plan->job_starts.items[job + 1]; i++)
		drain_together(plan->drain, plan->groups.items[i].blocks,
			       plan->groups.items[i].count, plan->depth);
}

static void drain_ready(struct drain *drain, enum drain_depth depth)
{
	struct block_progress **blocks = drain->ready.items;
	struct drain_plan plan = { .drain = drain, .depth = depth };
	size_t count = drain->ready.count;
	bool hurried = depth != DRAIN_FULL_CHUNKS || drain->starved ||
		       count > MIN(ARENA_BACKLOG_LIMIT, drain->server->block_count / 2) / 2;
	for (size_t first = 0; first < count;) {
		size_t run = 1;
		while (first + run < count && run < CHUNK_BLOCKS &&
		       follows(blocks[first + run - 1], blocks[first + run]))
			run++;
		if (hurried || run == CHUNK_BLOCKS || blocks[first + run - 1]->info.last ||
		    blocks[first + run - 1]->abandoned || blocks[first]->held_since)
			plan_group(&plan, (struct block_group){ blocks + first, run });
		first += run;
	}
	size_t jobs = plan.job_starts.count;
	vec_push(&plan.job_starts, plan.groups.count);
	workers_run(&drain->workers,
		    pipeline_only_packs(drain->pipeline) ? 1 + plan.slots / SLOTS_PER_WORKER : 1,
		    jobs, drain_stream, &plan);
	vec_free(&plan.groups);
	vec_free(&plan.job_starts);
}

size_t drain_blocks(struct drain *drain, enum drain_depth depth)
{
	struct arena *arena = drain->server->arena;
	sweep(drain, depth, drain->starved);
	uint32_t block_count = drain->server->block_count;
	for (uint32_t held = drain->held; held > MAX(block_count / HELD_SHARE, 4); held--)
		give_up_oldest_hole(drain);
	struct block_progress **blocks = drain->ready.items;
	uint64_t now = drain->server->ticks();
	size_t count = 0;
	for (size_t i = 0; i < drain->ready.count; i++)
		if (measure(drain, blocks[i], depth, now))
			blocks[count++] = blocks[i];
	drain->ready.count = count;
	vec_sort(&drain->ready, compare_blocks);
	take_pauses(drain);

	drain_ready(drain, depth);
	if (drain->starved) {
		drain->starved = false;
		fetch_add(&arena->sweeps, 1);
		server_wake(&arena->sweeps);
	}
	return count;
}

void drain_free(struct drain *drain)
{
	workers_free(&drain->workers);
	map_free(&drain->stream_by_tid);
	free(drain->blocks);
	vec_free(&drain->ready);
	vec_free(&drain->first_blocks);
}
