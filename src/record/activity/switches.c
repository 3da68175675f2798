#include "record/activity/switches.h"

#include <unistd.h>

#include "record/session/arena_server.h"

/* Most waits are over by then, and are not worth a look. */
#define INSPECT_AFTER_NS (MS / 2)
/* The holder of a mutex is read again whenever the wait has grown by this part. */
enum { RECHECK_DIVISOR = 4 };
enum { LISTING_LIMIT = 8 };

/* Perf events know nothing of time namespaces. */
static int64_t clock_offset_ns(void)
{
	char *text = proc_read(getpid(), "timens_offsets", NULL);
	char *at = text ? strstr(text, "monotonic") : NULL;
	int64_t offset = 0;
	if (at) {
		offset = strtoll(at + strlen("monotonic"), &at, 10) * (int64_t)(1000 * MS);
		offset += strtoll(at, NULL, 10);
	}
	free(text);
	return offset;
}

static void expect_wait(struct switches *s, const struct watched_thread *thread, uint64_t ticks)
{
	uint64_t due = ticks + inspector_ticks(s->inspector, INSPECT_AFTER_NS);
	vec_push(&s->fresh, ((struct wait_ticket){ thread->tid, thread->wait_number, ticks, due }));
}

static void lose_track(struct switches *s, uint64_t ticks)
{
	threads_each (thread, s->threads) {
		if (thread->state == STRETCH_ENDED)
			continue;
		thread_change(thread, STRETCH_UNKNOWN, ticks);
		thread->since = MAX(thread->since, s->lost_until);
		expect_wait(s, thread, s->lost_until);
	}
}

/* A thread that does something was running since its last record, if none has been lost. */
static void note_running(struct watched_thread *thread, uint64_t ticks)
{
	if (thread->state != STRETCH_RUNNING && thread->state != STRETCH_UNKNOWN)
		thread_settle(thread, STRETCH_UNKNOWN, ticks);
	thread->state = STRETCH_RUNNING;
}

/* The latest that an inspected thread can have been woken, given that it ran again at `ticks`. */
static uint64_t woken_at(struct switches *s, const struct watched_thread *thread, uint64_t ticks)
{
	struct schedule_counts counts = inspect_counts(s->inspector, thread);
	/* All that it has run since the look came after `ticks`, and was no wait for a CPU. */
	uint64_t ran =
		counts.ticks ? inspector_ticks(s->inspector, counts.run_ns - thread->counts.run_ns)
			     : 0;
	uint64_t queued = inspect_queued_before(s->inspector, thread->counts, counts, ticks + ran);
	return MIN(ticks - MIN(ticks, queued), thread->was_runnable ? thread->seen : ticks);
}

static void switch_in(struct switches *s, struct watched_thread *thread, uint64_t ticks)
{
	/* If the thread ran before the look was over, that may have seen its next wait. */
	bool inspected = thread->seen && thread->seen <= ticks;
	if (!inspected) {
		free(thread->wait);
		thread->wait = NULL;
	}
	if (thread->state == STRETCH_RUNNING) {
		thread->state = STRETCH_UNKNOWN;
	} else if (thread->state == STRETCH_BLOCKED && inspected) {
		thread_change(thread, STRETCH_PREEMPTED, woken_at(s, thread, ticks));
	}
	thread_change(thread, STRETCH_RUNNING, ticks);
}

static void switch_out(struct switches *s, struct watched_thread *thread, bool blocked,
		       uint64_t ticks)
{
	note_running(thread, ticks);
	thread_change(thread, blocked ? STRETCH_BLOCKED : STRETCH_PREEMPTED, ticks);
	thread->seen = 0;
	s->switch_count++;
	if (blocked)
		expect_wait(s, thread, ticks);
}

static void take_sample(struct switches *s, struct watched_thread *thread,
			const struct perf_note *note, uint64_t ticks)
{
	note_running(thread, ticks);
	thread_settle(thread, STRETCH_SAMPLED, ticks);
	struct watched_stretch *sample = vec_last(&thread->settled);
	sample->place_flags = note->in_kernel ? PLACE_KERNEL : 0;
	code_map_place(&s->code, thread, note->address, sample);
	s->sample_count++;
}

static void follow_code(struct switches *s, const struct perf_note *note)
{
	if (note->kind == PERF_MAPPED)
		code_map_replace(&s->code, note->pid, note->address, note->size);
	else if (note->kind == PERF_FORKED && note->pid == note->tid)
		code_map_fork(&s->code, (uint32_t)note->address, note->pid);
	else if (note->kind == PERF_EXECED || (note->kind == PERF_EXITED && note->pid == note->tid))
		code_map_forget(&s->code, note->pid);
}

static void take_note(struct switches *s, const struct perf_note *note, uint64_t ticks)
{
	if (note->kind == PERF_LOST) {
		s->lost_until = s->inspector->ticks();
		s->losses++;
		lose_track(s, ticks);
		return;
	}
	follow_code(s, note);
	const struct watched_thread *known = threads_find(s->threads, note->tid);
	/* Each event of a thread tells of its end, and an ending thread can lose its ids. */
	if ((int32_t)note->tid <= 0 || (int32_t)note->pid <= 0 ||
	    (note->kind == PERF_EXITED && known && known->state == STRETCH_ENDED))
		return;
	struct watched_thread *thread =
		threads_add(s->threads, note->pid, note->tid, MAX(ticks, s->lost_until));
	if (ticks < s->lost_until && note->kind != PERF_EXITED)
		return;
	switch (note->kind) {
	case PERF_SWITCHED_IN:
		switch_in(s, thread, ticks);
		break;
	case PERF_BLOCKED:
	case PERF_PREEMPTED:
		switch_out(s, thread, note->kind == PERF_BLOCKED, ticks);
		break;
	case PERF_SAMPLED:
		take_sample(s, thread, note, ticks);
		break;
	case PERF_FORKED:
		thread_change(thread, STRETCH_PREEMPTED, ticks);
		break;
	case PERF_EXITED:
		note_running(thread, ticks);
		thread_end(thread, ticks);
		break;
	default:
		note_running(thread, ticks);
	}
}

/* The thread, if it is still in that wait. */
static struct watched_thread *waiter_of(const struct switches *s, const struct wait_ticket *ticket)
{
	struct watched_thread *thread = threads_find(s->threads, ticket->tid);
	bool waits =
		thread && (thread->state == STRETCH_BLOCKED || thread->state == STRETCH_UNKNOWN);
	return waits && thread->wait_number == ticket->number ? thread : NULL;
}

static void inspect(struct switches *s, struct watched_thread *thread, struct wait_ticket ticket)
{
	free(thread->wait);
	thread->counts = inspect_counts(s->inspector, thread);
	enum sighting seen = inspect_state(s->inspector, thread, &thread->wait);
	thread->seen = s->inspector->ticks();
	thread->was_runnable = seen == SEEN_RUNNABLE;
	if (thread->state == STRETCH_UNKNOWN && seen == SEEN_BLOCKED)
		thread->state = STRETCH_BLOCKED;
	else if (thread->state == STRETCH_UNKNOWN && seen == SEEN_GONE)
		thread_end(thread, thread->seen);
	if (wait_may_change_hands(thread->wait))
		vec_push(&s->mutexes, ticket);
}

/* When there are more waits than looks, the oldest get them, and those are the long ones. */
static void inspect_fresh(struct switches *s, uint64_t now)
{
	size_t kept = 0;
	vec_each (ticket, &s->fresh) {
		struct watched_thread *thread = waiter_of(s, ticket);
		if (thread && ticket->due <= now && inspector_can_look(s->inspector))
			inspect(s, thread, *ticket);
		else if (thread)
			s->fresh.items[kept++] = *ticket;
	}
	s->fresh.count = kept;
}

static void recheck_mutexes(struct switches *s, uint64_t now)
{
	size_t kept = 0;
	vec_each (ticket, &s->mutexes) {
		struct watched_thread *thread = waiter_of(s, ticket);
		if (!thread || !thread->wait)
			continue;
		if (ticket->due <= now && inspector_can_look(s->inspector)) {
			inspect_new_holder(s->inspector, thread, now);
			ticket->due = now + (now - ticket->began) / RECHECK_DIVISOR;
		}
		s->mutexes.items[kept++] = *ticket;
	}
	s->mutexes.count = kept;
}

static bool read_notes(struct switches *s, struct clock_pair now)
{
	uint64_t until_ns = now.ns - (uint64_t)s->clock_offset_ns;
	s->notes.count = 0;
	perf_events_read(&s->events, until_ns, &s->notes);
	vec_each (note, &s->notes) {
		uint64_t age = inspector_ticks(s->inspector, until_ns - MIN(until_ns, note->ns));
		take_note(s, note, now.ticks - MIN(now.ticks, age));
	}
	return s->notes.count;
}

bool switches_round(struct switches *s, struct clock_pair now)
{
	bool any = read_notes(s, now);
	recheck_mutexes(s, now.ticks);
	inspect_fresh(s, now.ticks);
	return any;
}

/* A thread that starts meanwhile has inherited the events if its parent had them by then. Its fork
 * is then on record, and it is known. */
static bool follow_process(struct switches *s, pid_t pid)
{
	bool found = true, followed = true;
	for (size_t i = 0; found && followed && i < LISTING_LIMIT; i++) {
		pid_vec tids = proc_threads(pid);
		found = false;
		read_notes(s, clock_pair_read(s->inspector->ticks, monotonic_ns));
		vec_each (tid, &tids) {
			if (!followed || threads_find(s->threads, (uint32_t)*tid))
				continue;
			followed = perf_events_follow(&s->events, *tid);
			found = true;
			uint64_t ticks = s->inspector->ticks();
			expect_wait(s,
				    threads_add(s->threads, (uint32_t)pid, (uint32_t)*tid, ticks),
				    ticks);
		}
		vec_free(&tids);
	}
	return followed;
}

bool switches_start(struct switches *s, pid_t pid, struct sampling sampling)
{
	s->clock_offset_ns = clock_offset_ns();
	return perf_events_open(&s->events, sampling) && (!pid || follow_process(s, pid));
}

void switches_stop(struct switches *s, uint64_t ticks)
{
	perf_events_close(&s->events);
	lose_track(s, ticks);
}

void switches_free(struct switches *s)
{
	perf_events_close(&s->events);
	code_map_free(&s->code);
	vec_free(&s->notes);
	vec_free(&s->fresh);
	vec_free(&s->mutexes);
}
