#include "record/session/ticker.h"

#include <errno.h>
#include <sys/prctl.h>
#include <time.h>

#include "arch/host.h"
#include "base/threads.h"
#include "record/record.h"

/* The clock runs if a block was filled within this time. With fewer events than that, reading the
 * real clock costs the program under 1%. */
#define REVIEW_NS (8 * MS)
/* Ticks come this much sooner than the resolution asks, since a sleep ends a little late. */
#define PERIOD_SHARE 0.9
/* The clock is lent if ticking takes this share of a CPU. As much again goes to interrupts. */
#define DEAR_SHARE 0.2
/* A spin can end early at no cost, and blocks that are drained soon are still in the caches. */
#define SPIN_NS 100000
/* The ticker gives up if hold-ups take this share of a trial. It tries again after a pause, which
 * doubles while that goes on. */
#define CROWDED_SHARE 0.15
#define TRIAL_NS (100 * MS)
#define FIRST_PAUSE_NS (200 * MS)
#define LAST_PAUSE_NS (10000 * MS)

enum { HOLD_UP_RESOLUTIONS = 2, STALE_RESOLUTIONS = 4, DEAR_REVIEWS = 2 };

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
	for (uint64_t end = monotonic_ns() + MIN(ns, SPIN_NS); monotonic_ns() < end;) {
		ticker_poll();
		SPIN_PAUSE();
	}
}

static uint64_t thread_cpu_ns(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * 1000 * MS + (uint64_t)used.tv_nsec;
}

/* Keeps the clock fresh until the next review. Returns the share of a CPU that this took. */
static double tick(struct ticker *ticker)
{
	uint64_t period = (uint64_t)((double)ticker->resolution_ns * PERIOD_SHARE),
		 start = monotonic_ns(), cpu = thread_cpu_ns();
	for (uint64_t due = start, now = start; now < start + REVIEW_NS; now = monotonic_ns()) {
		pthread_mutex_lock(&ticker->lock);
		set_clock(ticker, true);
		pthread_mutex_unlock(&ticker->lock);
		due = MAX(due + period, now + period / 2);
		sleep_until(due);
	}
	return (double)(thread_cpu_ns() - cpu) / (double)(monotonic_ns() - start);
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

/* How lending has gone. */
struct lending {
	uint64_t trial_ns, trial_ticks; /* so far */
	uint64_t pause_ns, paused_until;
};

static void lend_and_judge(struct ticker *ticker, struct lending *lending)
{
	struct clock_pair start = read_clocks(ticker);
	lend(ticker);
	struct clock_pair end = read_clocks(ticker);
	lending->trial_ns += end.ns - start.ns;
	lending->trial_ticks += end.ticks - start.ticks;
	if (lending->trial_ns < TRIAL_NS)
		return;
	pthread_mutex_lock(&ticker->lock);
	bool is_crowded = (double)ticker->held_ticks > CROWDED_SHARE * (double)lending->trial_ticks;
	ticker->held_ticks = 0;
	pthread_mutex_unlock(&ticker->lock);
	uint64_t pause =
		is_crowded ? MIN(MAX(2 * lending->pause_ns, FIRST_PAUSE_NS), LAST_PAUSE_NS) : 0;
	*lending = (struct lending){ 0, 0, pause, end.ns + pause };
}

static void *run(void *argument)
{
	struct ticker *ticker = argument;
	/* A real-time thread is never held up by busy ones, but only a privileged user gets one. */
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	prctl(PR_SET_TIMERSLACK, 1);
	struct lending lending = { .paused_until = cpus_available() > 1 ? 0 : UINT64_MAX };
	unsigned dear_reviews = 0; /* in a row */
	for (uint32_t closed = UINT32_MAX; !load_relaxed(&ticker->stopping);) {
		uint32_t before = closed;
		bool is_dear = dear_reviews == DEAR_REVIEWS;
		closed = load_relaxed(&ticker->server->arena->closed);
		store_relaxed(&ticker->has_given_up,
			      is_dear && monotonic_ns() < lending.paused_until);
		if (closed == before || ticker->has_given_up ||
		    sizeof(uintptr_t) < sizeof(uint64_t)) {
			stop_clock(ticker);
			sleep_until(monotonic_ns() + REVIEW_NS);
		} else if (is_dear) {
			lend_and_judge(ticker, &lending);
		} else {
			dear_reviews = tick(ticker) > DEAR_SHARE ? dear_reviews + 1 : 0;
		}
	}
	stop_clock(ticker);
	return NULL;
}

bool ticker_start(struct ticker *ticker, const struct arena_server *server, uint64_t resolution_ns,
		  struct error *err)
{
	*ticker = (struct ticker){ .server = server,
				   .resolution_ns = resolution_ns,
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
}
