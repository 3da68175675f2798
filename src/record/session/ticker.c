#include "record/session/ticker.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "arch/host.h"
#include "base/threads.h"
#include "record/record.h"

/* How often the policy is asked. The clock rests unless a block was filled within this time. */
#define REVIEW_NS (8 * MS)
/* Ticks come this much sooner than the resolution asks, since a sleep ends a little late. */
#define PERIOD_SHARE 0.9
/* A spin can end early at no cost, and blocks that are drained soon are still in the caches. */
#define SPIN_NS 100000
#define PREEMPTED_NS (1 * MS)
/* Hold-ups for this share of a review show that others want the recorder's CPU. */
#define HELD_SHARE 0.3

enum { HOLD_UP_RESOLUTIONS = 2, STALE_RESOLUTIONS = 4 };

static struct ticker *the_ticker;

static void sleep_until(uint64_t ns)
{
	struct timespec time = { (time_t)(ns / (1000 * MS)), (long)(ns % (1000 * MS)) };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static struct clock_pair read_clocks(const struct ticker *ticker)
{
	return (struct clock_pair){ ticker->server->ticks(), monotonic_ns() };
}

static bool is_hold_up(const struct ticker *ticker, uint64_t from, uint64_t to)
{
	return from && to > from && to - from > HOLD_UP_RESOLUTIONS * ticker->resolution_ticks;
}

/* Sets the clock, wakes it or, unless `runs`, lets it sleep. The caller has the lock. */
static void set_clock(struct ticker *ticker, bool runs)
{
	struct coarse_clock *clock = &ticker->server->arena->coarse_clock;
	uint64_t last = ticker->set_at, now = ticker->server->ticks();
	if (runs && last)
		coarse_clock_advance(clock, now);
	else
		store_relaxed(&clock->ticks, runs ? (uintptr_t)now : 0);
	store_relaxed(&ticker->set_at, runs ? now : 0);
	if (is_hold_up(ticker, last, now)) {
		vec_push(&ticker->hold_ups,
			 (struct control_event){ CONTROL_HOLD_UP, 0, last, now - last });
		ticker->held_ticks += now - last;
	}
}

bool ticker_is_lent(void)
{
	return the_ticker && load_relaxed(&the_ticker->is_lent);
}

void ticker_poll(void)
{
	struct ticker *ticker = the_ticker;
	/* The next piece of work may take the other half. */
	if (!ticker_is_lent() ||
	    ticker->server->ticks() - load_relaxed(&ticker->set_at) <
		    ticker->resolution_ticks / 2 ||
	    pthread_mutex_trylock(&ticker->lock))
		return;
	if (ticker->is_lent)
		set_clock(ticker, true);
	pthread_mutex_unlock(&ticker->lock);
}

void ticker_spin(uint64_t ns)
{
	uint64_t now = monotonic_ns(), end = now + MIN(ns, SPIN_NS);
	for (; now < end; now = monotonic_ns()) {
		ticker_poll();
		SPIN_PAUSE();
	}
	/* The scheduler can leave two busy threads on one CPU for long, while another is idle. */
	if (now - end > PREEMPTED_NS)
		thread_move_to_another_cpu();
}

/* Keeps the clock fresh until the next review. */
static void tick(struct ticker *ticker)
{
	uint64_t period = ticker->policy.period_ns, start = monotonic_ns();
	for (uint64_t due = start, now = start; now < start + REVIEW_NS; now = monotonic_ns()) {
		pthread_mutex_lock(&ticker->lock);
		set_clock(ticker, true);
		pthread_mutex_unlock(&ticker->lock);
		due = MAX(due + period, now + period / 2);
		sleep_until(due);
	}
}

/* Until the next review. A clock that the others have neglected sleeps until they set it again. */
static void lend(struct ticker *ticker)
{
	if (!ticker->is_lent) {
		pthread_mutex_lock(&ticker->lock);
		set_clock(ticker, false);
		store_relaxed(&ticker->is_lent, true);
		pthread_mutex_unlock(&ticker->lock);
		fetch_add(&ticker->server->arena->doorbell, 1);
		server_wake(&ticker->server->arena->doorbell);
	}
	sleep_until(monotonic_ns() + REVIEW_NS);
	pthread_mutex_lock(&ticker->lock);
	if (is_hold_up(ticker, ticker->set_at, ticker->server->ticks()))
		set_clock(ticker, false);
	pthread_mutex_unlock(&ticker->lock);
}

static void stop_clock(struct ticker *ticker)
{
	pthread_mutex_lock(&ticker->lock);
	store_relaxed(&ticker->is_lent, false);
	set_clock(ticker, false);
	pthread_mutex_unlock(&ticker->lock);
}

/* Whether other threads than the recorder's want every CPU at this moment. */
static bool has_no_free_cpu(const struct ticker *ticker)
{
	char loads[128] = "";
	pread(ticker->loads_fd, loads, sizeof loads - 1, 0);
	const char *slash = strchr(loads, '/'); /* "0.20 0.18 0.12 RUNNABLE/THREADS" */
	const char *runnable = slash ? memrchr(loads, ' ', (size_t)(slash - loads)) : NULL;
	long own = load_relaxed(&ticker->main_loop_sleeps) ? 1 : 2;
	return !ticker->cpus || (runnable && strtol(runnable, NULL, 10) - own >= ticker->cpus);
}

/* `blocks` were filled since `last`. */
static enum tick_mode review(struct ticker *ticker, struct clock_pair *last, uint32_t blocks)
{
	struct clock_pair now = read_clocks(ticker);
	pthread_mutex_lock(&ticker->lock);
	bool was_held = (double)ticker->held_ticks > HELD_SHARE * (double)(now.ticks - last->ticks);
	ticker->held_ticks = 0;
	pthread_mutex_unlock(&ticker->lock);
	struct tick_review found = { now.ns, now.ns - last->ns, (uint64_t)blocks * BLOCK_SLOTS,
				     blocks && (was_held || has_no_free_cpu(ticker)) };
	enum tick_mode mode = tick_policy_choose(&ticker->policy, found);
	if (mode != TICK_REST)
		store_relaxed(&ticker->has_given_up, mode == TICK_GIVE_UP);
	fetch_add(&ticker->given_up_ms, mode == TICK_GIVE_UP ? REVIEW_NS / MS : 0);
	*last = now;
	return sizeof(uintptr_t) < sizeof now.ticks ? TICK_REST : mode;
}

static void *run(void *argument)
{
	struct ticker *ticker = argument;
	/* A real-time thread is never held up by busy ones, but only a privileged user gets one. */
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	prctl(PR_SET_TIMERSLACK, 1);
	struct clock_pair last = read_clocks(ticker);
	enum tick_mode mode = TICK_REST;
	for (uint32_t closed = 0; !load_relaxed(&ticker->stopping);) {
		if (mode == TICK_LEND) {
			lend(ticker);
		} else if (mode == TICK_WAKE) {
			tick(ticker);
		} else {
			stop_clock(ticker);
			sleep_until(monotonic_ns() + REVIEW_NS);
		}
		uint32_t before = closed;
		closed = load_relaxed(&ticker->server->arena->closed);
		mode = review(ticker, &last, closed - before);
	}
	stop_clock(ticker);
	return NULL;
}

bool ticker_start(struct ticker *ticker, const struct arena_server *server, uint64_t resolution_ns,
		  struct tick_policy policy, struct error *err)
{
	policy.period_ns = (uint64_t)((double)resolution_ns * PERIOD_SHARE);
	*ticker = (struct ticker){ .server = server,
				   .policy = policy,
				   .cpus = cpus_available() > 1 ? sysconf(_SC_NPROCESSORS_ONLN) : 0,
				   .loads_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	struct clock_pair first = read_clocks(ticker);
	sleep_until(first.ns + FINEST_RESOLUTION_NS);
	struct clock_pair second = read_clocks(ticker);
	ticker->resolution_ticks =
		(second.ticks - first.ticks) * resolution_ns / (second.ns - first.ns);
	server->arena->coarse_clock.stale_ticks =
		(uintptr_t)(STALE_RESOLUTIONS * ticker->resolution_ticks);
	errno = thread_start_without_signals(&ticker->thread, "fluoro-tick", run, ticker);
	if (errno)
		ticker->server = NULL;
	else
		the_ticker = ticker;
	return ticker->server || fail_os(err, "cannot start the thread that --resolution needs");
}

void ticker_report(struct ticker *ticker, struct control_log *control_log)
{
	if (!ticker->server)
		return;
	pthread_mutex_lock(&ticker->lock);
	__typeof__(ticker->hold_ups) taken = ticker->hold_ups;
	memset(&ticker->hold_ups, 0, sizeof ticker->hold_ups);
	pthread_mutex_unlock(&ticker->lock);
	vec_each (event, &taken)
		control_log_add(control_log, *event);
	vec_free(&taken);
}

void ticker_stop(struct ticker *ticker, struct control_log *control_log)
{
	if (!ticker->server)
		return;
	store_relaxed(&ticker->stopping, true);
	pthread_join(ticker->thread, NULL);
	ticker_report(ticker, control_log);
	ticker->server = NULL;
	the_ticker = NULL;
	close(ticker->loads_fd);
}
