#include "record/activity/threads.h"

#include <limits.h>

#include "record/session/proc.h"

#define AMBIGUOUS UINT64_MAX

static bool is_foreign(struct watched_threads *threads, uint32_t pid)
{
	if (!map_get(&threads->foreign, pid))
		map_put(&threads->foreign, pid, 1 + !proc_shares_namespace((pid_t)pid, "pid"));
	return map_get(&threads->foreign, pid) > 1;
}

/* Two containers can use the same ids. If neither thread has been matched with its stream yet, they
 * cannot be told apart. */
static void learn_own_ids(struct watched_threads *threads, struct watched_thread *thread)
{
	char *status = proc_read((pid_t)thread->tid, "status", NULL);
	thread->own_pid = (uint32_t)proc_number(status, "NStgid", UINT_MAX);
	uint32_t own_tid = (uint32_t)proc_number(status, "NSpid", UINT_MAX);
	free(status);
	const struct watched_thread *other =
		threads_find_foreign(threads, thread->own_pid, own_tid);
	bool clashes = other && other != thread && !other->stream && !other->cursor.stream &&
		       other->state != STRETCH_ENDED;
	if (own_tid)
		map_put(&threads->by_own_ids, map_pair(thread->own_pid, own_tid),
			clashes ? AMBIGUOUS : thread->tid);
}

struct watched_thread *threads_add(struct watched_threads *threads, uint32_t pid, uint32_t tid,
				   uint64_t ticks)
{
	struct watched_thread *thread = threads_find(threads, tid);
	if (likely(thread && thread->state != STRETCH_ENDED))
		return thread;
	if (!thread) {
		thread = xcalloc(1, sizeof *thread);
		map_put(&threads->by_tid, tid, (uintptr_t)thread);
	}
	/* The id has been given out again. What the earlier thread left is still to be taken. */
	*thread = (struct watched_thread){ .pid = pid,
					   .tid = tid,
					   .stream = thread->settled.count ? thread->stream : 0,
					   .settled = thread->settled,
					   .since = MAX(thread->since, ticks) };
	if (is_foreign(threads, pid))
		learn_own_ids(threads, thread);
	return thread;
}

struct watched_thread *threads_find_foreign(const struct watched_threads *threads, uint32_t own_pid,
					    uint32_t own_tid)
{
	uint64_t tid = map_get(&threads->by_own_ids, map_pair(own_pid, own_tid));
	struct watched_thread *thread =
		tid == AMBIGUOUS ? NULL : threads_find(threads, (uint32_t)tid);
	return thread && thread->own_pid == own_pid ? thread : NULL;
}

void stretches_drop(watched_stretch_vec *stretches, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		stretch_release(&stretches->items[i]);
	stretches->count -= count;
	memmove(stretches->items, stretches->items + count,
		stretches->count * sizeof *stretches->items);
}

void stretches_free(watched_stretch_vec *stretches)
{
	stretches_drop(stretches, stretches->count);
	vec_free(stretches);
}

static void thread_free(struct watched_thread *thread)
{
	stretches_free(&thread->settled);
	free(thread->wait);
	free(thread);
}

static void prune_own_ids(struct watched_threads *threads)
{
	struct map kept = { 0 };
	map_each (entry, &threads->by_own_ids)
		if (entry->value != AMBIGUOUS && threads_find(threads, (uint32_t)entry->value))
			map_put(&kept, entry->key, entry->value);
	map_free(&threads->by_own_ids);
	threads->by_own_ids = kept;
}

void threads_prune(struct watched_threads *threads, uint64_t ticks)
{
	VEC(struct watched_thread *) gone = { 0 };
	threads_each (thread, threads) {
		size_t old = 0;
		while (old < thread->settled.count && thread->settled.items[old].end < ticks)
			old++;
		stretches_drop(&thread->settled, old);
		if (thread->state == STRETCH_ENDED && thread->since < ticks)
			vec_push(&gone, thread);
	}
	vec_each (thread, &gone) {
		map_take(&threads->by_tid, (*thread)->tid);
		map_take(&threads->foreign, (*thread)->tid);
		thread_free(*thread);
	}
	if (gone.count)
		prune_own_ids(threads);
	vec_free(&gone);
}

void threads_free(struct watched_threads *threads)
{
	threads_each (thread, threads)
		thread_free(thread);
	map_free(&threads->by_tid);
	map_free(&threads->by_own_ids);
	map_free(&threads->foreign);
}

void thread_settle(struct watched_thread *thread, enum stretch_kind kind, uint64_t ticks)
{
	struct watched_stretch stretch = { thread->since, MAX(thread->since, ticks), .kind = kind };
	thread->since = stretch.end;
	if (kind == STRETCH_UNKNOWN ||
	    (stretch.start == stretch.end && kind != STRETCH_SAMPLED && kind != STRETCH_ENDED))
		return;
	if (kind == STRETCH_BLOCKED && thread->wait) {
		stretch.kind = STRETCH_WAIT;
		stretch.wait = wait_detail_copy(thread->wait);
	}
	vec_push(&thread->settled, stretch);
}

void thread_change(struct watched_thread *thread, enum stretch_kind state, uint64_t ticks)
{
	thread_settle(thread, thread->state, ticks);
	thread->state = state;
	thread->wait_number++;
	free(thread->wait);
	thread->wait = NULL;
}

void thread_end(struct watched_thread *thread, uint64_t ticks)
{
	thread_change(thread, STRETCH_ENDED, ticks);
	thread_settle(thread, STRETCH_ENDED, ticks);
}
