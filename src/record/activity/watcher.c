#include "record/activity/watcher.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/threads.h"

/* Each round costs a wake-up. Stalls need more of them, since only a round can see one. */
#define ROUND_NS (3 * MS)
#define STALLS_ROUND_NS (2 * MS)
/* Rounds are further apart once this many in a row have found nothing new. */
enum { QUIET_ROUNDS = 50 };
#define QUIET_ROUND_NS (4 * MS)
/* While another thread makes the rounds, this one only covers for its being held up. */
#define RELIEVED_ROUND_NS (40 * MS)
/* The clocks' rate is measured afresh this often, so that a step in one of them is soon over. */
#define RATE_NS (1000 * MS)
#define FIRST_RATE_NS 20000
#define SLICE_NS 300000

static struct clock_pair read_clocks(struct watcher *w)
{
	struct clock_pair now;
	do
		now = clock_pair_read(w->inspector.ticks, monotonic_ns);
	while (!w->last_round.ns && now.ns - w->rate_from.ns < FIRST_RATE_NS);
	uint64_t elapsed = now.ns - w->rate_from.ns;
	if (elapsed >= (w->last_round.ns ? ROUND_NS : FIRST_RATE_NS) &&
	    now.ticks > w->rate_from.ticks)
		w->inspector.ticks_per_ns =
			(double)(now.ticks - w->rate_from.ticks) / (double)elapsed;
	if (elapsed >= RATE_NS)
		w->rate_from = now;
	return now;
}

bool watcher_round(struct watcher *w)
{
	struct clock_pair now = read_clocks(w);
	inspector_grant(&w->inspector, now.ns - w->last_round.ns);
	w->last_round = now;
	return w->method == WATCH_SWITCHES ? switches_round(&w->switches, now)
					   : stalls_round(&w->stalls, now);
}

/* Since Linux 6.12, a thread that asks for short time slices runs soon after it wakes, also on a
 * crowded CPU. That needs no privilege, and gives it no more CPU time. */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = { 0 };
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static uint64_t round_ns(const struct watcher *w)
{
	return w->method == WATCH_STALLS ? STALLS_ROUND_NS : ROUND_NS;
}

static void *watch(void *context)
{
	struct watcher *w = context;
	ask_for_short_slices();
	pthread_mutex_lock(&w->lock);
	for (unsigned quiet = 0; !w->stopping;) {
		quiet = watcher_round(w) ? 0 : MIN(quiet + 1, QUIET_ROUNDS);
		uint64_t nap = quiet < QUIET_ROUNDS ? round_ns(w) : QUIET_ROUND_NS;
		uint64_t next = monotonic_ns() + (w->is_relieved ? RELIEVED_ROUND_NS : nap);
		struct timespec until = { (time_t)(next / (1000 * MS)),
					  (long)(next % (1000 * MS)) };
		pthread_cond_clockwait(&w->wake, &w->lock, CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&w->lock);
	return NULL;
}

int watcher_start(struct watcher *w, const struct arena_server *server, pid_t pid,
		  struct sampling sampling)
{
	*w = (struct watcher){ .lock = PTHREAD_MUTEX_INITIALIZER,
			       .wake = PTHREAD_COND_INITIALIZER,
			       .inspector = { .threads = &w->threads, .ticks = server->ticks },
			       .switches = { .threads = &w->threads, .inspector = &w->inspector },
			       .stalls = { &w->threads, &w->inspector, .server = server },
			       .rate_from = clock_pair_read(server->ticks, monotonic_ns) };
	w->last_round = read_clocks(w);
	inspector_grant(&w->inspector, UINT64_MAX);
	int refusal = switches_start(&w->switches, pid, sampling) ? 0 : errno;
	if (refusal) {
		w->method = WATCH_STALLS;
		stalls_start(&w->stalls, pid, server->ticks());
	}
	w->started = !thread_start_without_signals(&w->thread, "fluoro-watcher", watch, w);
	return refusal;
}

void watcher_relieve(struct watcher *w, bool relieved)
{
	if (!relieved && !w->is_relieved)
		return;
	pthread_mutex_lock(&w->lock);
	w->is_relieved = relieved;
	if (!relieved)
		pthread_cond_signal(&w->wake);
	else if (monotonic_ns() - w->last_round.ns >= round_ns(w))
		watcher_round(w);
	pthread_mutex_unlock(&w->lock);
}

void watcher_settle(struct watcher *w, bool all)
{
	threads_each (thread, &w->threads) {
		if (thread->state == STRETCH_ENDED || thread->state == STRETCH_UNKNOWN)
			continue;
		if (w->method == WATCH_STALLS)
			stalls_settle(&w->stalls, thread, all);
		else if (all || thread->state != STRETCH_BLOCKED)
			thread_settle(thread, thread->state, w->last_round.ticks);
	}
}

struct watched_thread *watcher_owner_of(struct watcher *w, const struct block_info *block)
{
	if (block->ids_local && w->method == WATCH_STALLS)
		return stalls_foreign_thread(&w->stalls, block->stream);
	if (block->ids_local)
		return threads_find_foreign(&w->threads, block->pid, block->tid);
	if (w->method == WATCH_STALLS && !threads_find(&w->threads, block->tid))
		stalls_add_missed(&w->stalls, block);
	return threads_find(&w->threads, block->tid);
}

void watcher_use_stalls(struct watcher *w)
{
	switches_stop(&w->switches, w->last_round.ticks);
	w->method = WATCH_STALLS;
	stalls_start(&w->stalls, 0, w->last_round.ticks);
}

void watcher_free(struct watcher *w)
{
	if (w->started) {
		pthread_mutex_lock(&w->lock);
		w->stopping = true;
		pthread_cond_signal(&w->wake);
		pthread_mutex_unlock(&w->lock);
		pthread_join(w->thread, NULL);
	}
	switches_free(&w->switches);
	stalls_free(&w->stalls);
	threads_free(&w->threads);
}
