#include "record/activity/stalls.h"

#include "record/session/members.h"

/* A thread is stalled after this long without an event. */
#define STALL_NS (1 * MS)
/* No wait this long may pass for running. Where one could have, the time is unknown. */
#define PROMISED_NS (10 * MS)
/* A thread that is found blocked may have run for up to this long since its last event. */
#define TOLERANCE_NS (5 * MS)
/* A blocked thread is looked at again whenever its stall has grown by this part, or once it is
 * idle, has doubled. */
enum { LOOK_DIVISOR = 8 };
#define IDLE_NS (100 * MS)

static uint64_t ticks_for(const struct stalls *s, uint64_t ns)
{
	return inspector_ticks(s->inspector, ns);
}

/* Keeps the thread among those that each round goes through. */
static void attend_to(struct stalls *s, struct watched_thread *thread)
{
	if (!thread->attended)
		vec_push(&s->attended, thread->tid);
	thread->attended = true;
}

static void watch_process(struct stalls *s, pid_t pid, uint64_t ticks)
{
	pid_vec tids = proc_threads(pid);
	vec_each (tid, &tids)
		threads_add(s->threads, (uint32_t)pid, (uint32_t)*tid, ticks);
	vec_free(&tids);
}

void stalls_start(struct stalls *s, pid_t pid, uint64_t ticks)
{
	s->last_round = ticks;
	if (pid)
		watch_process(s, pid, ticks);
}

/* False if it is too soon after the last. */
static bool search_containers(struct stalls *s)
{
	if (!rate_limit_begin(&s->searches))
		return false;
	pid_vec all = proc_list();
	vec_each (pid, &all)
		if (!proc_shares_namespace(*pid, "pid") && member_is(s->server, *pid))
			watch_process(s, *pid, s->last_round);
	vec_free(&all);
	rate_limit_end(&s->searches);
	return true;
}

/* The ids in a block are only a claim, and the recorder may have more rights than the program. */
static bool is_member(const struct stalls *s, const struct block_info *block)
{
	const struct watched_thread *first = threads_find(s->threads, block->pid);
	return (first && first->pid == block->pid && first->state != STRETCH_ENDED) ||
	       member_is(s->server, proc_live_thread((pid_t)block->pid));
}

static struct watched_thread *unclaimed(const struct stalls *s, const struct block_info *block)
{
	struct watched_thread *thread = threads_find_foreign(s->threads, block->pid, block->tid);
	return thread && !thread->cursor.stream ? thread : NULL;
}

/* A thread with the block's ids that has another stream may have called exec, or may be in another
 * container. Only a search tells which. */
static struct watched_thread *find_foreign(struct stalls *s, const struct block_info *block)
{
	const struct watched_thread *first =
		threads_find_foreign(s->threads, block->pid, block->pid);
	if (!unclaimed(s, block) && first && first->cursor.process == block->process)
		watch_process(s, (pid_t)first->pid, s->last_round);
	if (!unclaimed(s, block) && !search_containers(s))
		return NULL;
	return threads_find_foreign(s->threads, block->pid, block->tid);
}

static struct watched_thread *foreign_owner_of(struct stalls *s, const struct block_info *block)
{
	struct watched_thread *thread = stalls_foreign_thread(s, block->stream);
	if (thread || !(thread = find_foreign(s, block)) || thread->cursor.stream > block->stream)
		return thread;
	if (s->foreign_streams.count > 2 * s->threads->by_tid.count) {
		map_free(&s->foreign_streams);
		threads_each (other, s->threads)
			map_put(&s->foreign_streams, other->cursor.stream, other->tid);
	}
	map_put(&s->foreign_streams, block->stream, thread->tid);
	thread->cursor = (struct event_cursor){ .stream = block->stream,
						.process = block->process,
						.ticks = thread->cursor.ticks };
	return thread;
}

/* A thread that has died leaves its block open for a while. */
static struct watched_thread *owner_of(struct stalls *s, const struct block_info *block)
{
	if (block->ids_local)
		return foreign_owner_of(s, block);
	struct watched_thread *thread = threads_find(s->threads, block->tid);
	if (thread && (thread->state != STRETCH_ENDED || thread->cursor.stream == block->stream))
		return thread;
	bool member = is_member(s, block);
	if (member && block->pid != block->tid)
		threads_add(s->threads, block->pid, block->pid, s->last_round);
	thread = threads_add(s->threads, block->pid, block->tid, MIN(s->last_round, block->ticks));
	thread->cursor.stream = block->stream;
	thread->state = STRETCH_RUNNING;
	if (!member) /* its process has ended already, or cannot be looked into */
		thread_change(thread, STRETCH_ENDED, thread->since + ticks_for(s, PROMISED_NS));
	return thread;
}

/* The time of the first event among those slots, or of the last; 0 if none has a time. */
static uint64_t time_among(const struct slot *slots, uint32_t from, uint32_t to, bool last,
			   uint64_t now)
{
	for (uint32_t i = 0; i < to - from; i++) {
		const struct slot *slot = &slots[last ? to - 1 - i : from + i];
		uint32_t tag = slot_tag(slot);
		if ((tag_is_call(tag) || tag_kind(tag) == TAG_NOTE) && !tag_needs_no_time(tag)) {
			uint64_t age = (now - slot_ticks(slot)) & SLOT_FIELD_MASK;
			return age > SLOT_FIELD_MASK / 2 ? now : now - MIN(now, age);
		}
	}
	return 0;
}

static uint32_t first_empty(const struct slot *slots, uint32_t from)
{
	for (uint32_t to = BLOCK_SLOTS; from < to;) {
		uint32_t middle = (from + to) / 2;
		if (slot_tag(&slots[middle]))
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

/* When a thread's events went on; 0 if the block that would tell has been drained. */
static uint64_t resumed_at(const struct stalls *s, const struct event_cursor *cursor,
			   const struct block_info *block, uint64_t now)
{
	if (!cursor->slot)
		return block->position ? 0 : block->ticks;
	const struct block_info *old = server_block(s->server, cursor->block);
	uint64_t ticks = time_among(server_slots(s->server, cursor->block), cursor->slot,
				    MIN(cursor->slot + 8, BLOCK_SLOTS), false, now);
	bool same = load_acquire(&old->state) != BLOCK_FREE && old->stream == cursor->stream &&
		    old->position == cursor->position;
	if (!ticks && block->position == cursor->position + cursor->slot)
		return block->ticks;
	return same ? ticks : 0;
}

/* Divides the open part of a stall, which ends at `ticks`. `counts` were read at or after that. */
static void settle_stall(struct stalls *s, struct watched_thread *thread,
			 struct schedule_counts counts, uint64_t ticks)
{
	uint64_t length = ticks - MIN(ticks, thread->since);
	uint64_t ran = 0,
		 queued = inspect_queued_before(s->inspector, thread->counts, counts, ticks);
	if (counts.ticks && thread->counts.ticks) {
		ran = ticks_for(s, counts.run_ns - thread->counts.run_ns);
		ran -= MIN(ran, counts.ticks - MIN(counts.ticks, ticks));
	}
	queued = MIN(queued, length);
	ran = thread->state == STRETCH_BLOCKED ? MIN(ran, length - queued) : length - queued;
	thread_settle(thread, STRETCH_BLOCKED, ticks - queued - ran);
	thread_settle(thread, STRETCH_PREEMPTED, ticks - ran);
	thread_settle(thread, STRETCH_RUNNING, ticks);
	thread->counts = counts;
}

/* `first` and `last` are the times of the new events. */
static void note_progress(struct stalls *s, struct watched_thread *thread, uint64_t first,
			  uint64_t last)
{
	uint64_t promised = ticks_for(s, PROMISED_NS);
	if (!first)
		first = MAX(s->last_round, thread->since);
	if (thread->stalled)
		settle_stall(s, thread, inspect_counts(s->inspector, thread), first);
	else if (first > MAX(thread->cursor.ticks, thread->since) + promised)
		thread_change(thread, STRETCH_UNKNOWN, thread->cursor.ticks);
	else
		thread->state = STRETCH_RUNNING;
	if (thread->stalled || thread->state == STRETCH_UNKNOWN)
		thread_change(thread, STRETCH_RUNNING, first);
	if (last > first + promised) {
		thread_change(thread, STRETCH_UNKNOWN, first);
		thread_change(thread, STRETCH_RUNNING, last);
	}
	thread->stalled = false;
	attend_to(s, thread);
	thread->cursor.ticks = MAX(first, last);
}

/* The main loop may drain and clear a block meanwhile, but only once it is closed. */
static bool scan_block(struct stalls *s, uint32_t index)
{
	const struct block_info *shared = server_block(s->server, index);
	if (load_acquire(&shared->state) != BLOCK_OPEN)
		return false;
	struct block_info block = *shared;
	struct watched_thread *thread = block.pid && block.tid ? owner_of(s, &block) : NULL;
	if (!thread || thread->state == STRETCH_ENDED || block.stream < thread->cursor.stream)
		return false;
	struct event_cursor *cursor = &thread->cursor;
	const struct slot *slots = server_slots(s->server, index);
	bool same = cursor->stream == block.stream && cursor->position == block.position;
	uint32_t from = same ? cursor->slot : 0;
	if (from == BLOCK_SLOTS || !slot_tag(&slots[from]))
		return false;
	uint32_t to = first_empty(slots, from + 1);
	uint64_t now = s->inspector->ticks(), last = time_among(slots, from, to, true, now);
	note_progress(s, thread, MIN(resumed_at(s, cursor, &block, now), now), last ? last : now);
	*cursor = (struct event_cursor){ index, block.stream,   block.process,
					 to,    block.position, cursor->ticks };
	return true;
}

/* The counts of an earlier stall bound how long the thread can have run in this one. */
static void begin_stall(struct stalls *s, struct watched_thread *thread,
			struct schedule_counts counts, bool blocked, uint64_t now)
{
	uint64_t start = MAX(thread->cursor.ticks, thread->since), doubt = now - MIN(now, start);
	if (blocked && counts.ticks && thread->counts.ticks)
		doubt = MIN(doubt,
			    ticks_for(s, counts.run_ns + counts.queued_ns - thread->counts.run_ns -
						 thread->counts.queued_ns));
	thread_change(thread, STRETCH_UNKNOWN, start);
	if (doubt > ticks_for(s, blocked ? TOLERANCE_NS : PROMISED_NS))
		thread_settle(thread, STRETCH_UNKNOWN, start + doubt);
	thread->stalled = true;
	thread->counts = counts;
}

/* When a thread that was runnable at the last look became blocked. Its counts are exact now. */
static uint64_t blocked_since(const struct stalls *s, const struct watched_thread *thread,
			      struct schedule_counts counts, uint64_t now)
{
	const struct schedule_counts *before = &thread->counts;
	if (!counts.ticks || !before->ticks)
		return now;
	uint64_t busy = counts.run_ns + counts.queued_ns - before->run_ns - before->queued_ns;
	return MIN(now, MAX(before->ticks + ticks_for(s, busy), thread->seen));
}

/* For a thread that is still runnable, and may be gone by the next look. A wait for a CPU that is
 * going on has not been counted yet, so the rest of the time stays open. */
static void settle_counted(const struct stalls *s, struct watched_thread *thread,
			   struct schedule_counts counts, uint64_t now)
{
	uint64_t queued = ticks_for(s, counts.queued_ns - thread->counts.queued_ns);
	uint64_t ran = ticks_for(s, counts.run_ns - thread->counts.run_ns);
	thread_settle(thread, STRETCH_PREEMPTED, MIN(thread->since + queued, now));
	thread_settle(thread, STRETCH_RUNNING, MIN(thread->since + ran, now));
	thread->counts = counts;
}

static void end_thread(struct stalls *s, struct watched_thread *thread, uint64_t now)
{
	uint64_t resumed = resumed_at(s, &thread->cursor, &(struct block_info){ 0 }, now);
	uint64_t sure = MAX(thread->cursor.ticks, thread->since) + ticks_for(s, PROMISED_NS);
	if (thread->stalled)
		thread_change(thread, STRETCH_RUNNING, resumed ? resumed : now);
	else if (sure < now)
		thread_change(thread, STRETCH_UNKNOWN, sure);
	thread_end(thread, now);
}

static void look(struct stalls *s, struct watched_thread *thread, uint64_t now)
{
	struct schedule_counts counts = inspect_counts(s->inspector, thread);
	struct wait_detail *wait;
	bool was_blocked = thread->stalled && thread->state == STRETCH_BLOCKED;
	if (was_blocked && counts.ticks && counts.turns == thread->counts.turns) {
		if (wait_may_change_hands(thread->wait))
			inspect_new_holder(s->inspector, thread, now);
		thread->counts = counts;
		return;
	}
	enum sighting seen = inspect_state(s->inspector, thread, &wait);
	bool blocked = seen == SEEN_BLOCKED;
	if (seen == SEEN_GONE) {
		end_thread(s, thread, now);
		return;
	}
	if (!thread->stalled) {
		begin_stall(s, thread, counts, blocked, now);
	} else if (was_blocked) {
		settle_stall(s, thread, counts, counts.ticks ? counts.ticks : now);
	} else if (blocked) {
		uint64_t since = blocked_since(s, thread, counts, now);
		counts.ticks = counts.ticks ? since : 0;
		settle_stall(s, thread, counts, since);
	} else if (counts.ticks && thread->counts.ticks) {
		settle_counted(s, thread, counts, now);
	}
	thread->state = blocked ? STRETCH_BLOCKED : STRETCH_RUNNING;
	free(thread->wait);
	thread->wait = wait;
}

static uint64_t time_to_next_look(const struct stalls *s, const struct watched_thread *thread,
				  uint64_t quiet)
{
	if (thread->state != STRETCH_BLOCKED)
		return MIN(quiet / LOOK_DIVISOR, ticks_for(s, TOLERANCE_NS));
	return quiet < ticks_for(s, IDLE_NS) ? quiet / LOOK_DIVISOR : quiet;
}

static bool is_idle(const struct stalls *s, const struct watched_thread *thread, uint64_t now)
{
	return thread->stalled && thread->next_look > now + ticks_for(s, IDLE_NS) / 2;
}

static void look_if_due(struct stalls *s, struct watched_thread *thread, uint64_t now)
{
	uint64_t quiet =
		now - MIN(now, thread->cursor.ticks ? thread->cursor.ticks : thread->since);
	bool due = thread->stalled ? thread->seen < now && thread->next_look <= now
				   : quiet >= ticks_for(s, STALL_NS);
	if (!due || thread->state == STRETCH_ENDED || !inspector_can_look(s->inspector))
		return;
	look(s, thread, now);
	thread->seen = now;
	thread->next_look = now + time_to_next_look(s, thread, quiet);
}

/* New stalls come first, and the old ones get what is left of the allowance. Idle threads, of which
 * there may be thousands, are gone through only now and then. */
static void look_at_all(struct stalls *s, uint64_t now)
{
	size_t kept = 0;
	if (now >= s->next_roll_call) {
		threads_each (thread, s->threads)
			if (thread->state != STRETCH_ENDED && !is_idle(s, thread, now))
				attend_to(s, thread);
		s->next_roll_call = now + ticks_for(s, IDLE_NS) / 2;
	}
	vec_each (tid, &s->attended) {
		struct watched_thread *thread = threads_find(s->threads, *tid);
		if (thread && !thread->stalled)
			look_if_due(s, thread, now);
	}
	vec_each (tid, &s->attended) {
		struct watched_thread *thread = threads_find(s->threads, *tid);
		if (!thread)
			continue;
		look_if_due(s, thread, now);
		thread->attended = thread->state != STRETCH_ENDED && !is_idle(s, thread, now);
		if (thread->attended)
			s->attended.items[kept++] = *tid;
	}
	s->attended.count = kept;
}

bool stalls_round(struct stalls *s, struct clock_pair now)
{
	bool any = false;
	for (uint32_t extent = 0; extent < s->server->block_count / EXTENT_BLOCKS; extent++)
		for (uint32_t taken =
			     load_relaxed(&s->server->arena->taken[extent]) % (1 << EXTENT_BLOCKS);
		     taken; taken &= taken - 1)
			any |= scan_block(s,
					  extent * EXTENT_BLOCKS + (uint32_t)__builtin_ctz(taken));
	look_at_all(s, now.ticks);
	s->last_round = now.ticks;
	return any;
}

void stalls_settle(struct stalls *s, struct watched_thread *thread, bool all)
{
	if (!thread->stalled)
		thread_settle(thread, thread->state, all ? s->last_round : thread->cursor.ticks);
	else if (all && thread->state == STRETCH_BLOCKED)
		thread_settle(thread, STRETCH_BLOCKED, s->last_round);
	else if (all)
		settle_stall(s, thread, inspect_counts(s->inspector, thread), s->last_round);
}

void stalls_add_missed(struct stalls *s, const struct block_info *block)
{
	if (!block->ids_local && block->ticks < s->last_round)
		owner_of(s, block);
}

void stalls_free(struct stalls *s)
{
	map_free(&s->foreign_streams);
	vec_free(&s->attended);
}
