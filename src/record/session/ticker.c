#include "record/session/ticker.h"

#include <errno.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/threads.h"
#include "record/record.h"

/* The clock runs if a block was filled within this time. With fewer events than that, reading the
 * real clock costs the program under 1%. */
#define REVIEW_NS (8 * MS)
/* Ticks come this much sooner than the resolution asks, since a sleep ends a little late. */
#define PERIOD_SHARE 0.9

enum { HOLD_UP_RESOLUTIONS = 2, STALE_RESOLUTIONS = 4 };

static void sleep_until(uint64_t ns)
{
	struct timespec time = { (time_t)(ns / (1000 * MS)), (long)(ns % (1000 * MS)) };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static struct clock_pair read_clocks(const struct ticker *ticker)
{
	return (struct clock_pair){ ticker->server->ticks(), monotonic_ns() };
}

static void note_hold_up(struct ticker *ticker, uint64_t from, uint64_t to)
{
	pthread_mutex_lock(&ticker->lock);
	vec_push(&ticker->hold_ups, (struct control_event){ CONTROL_HOLD_UP, 0, from, to - from });
	pthread_mutex_unlock(&ticker->lock);
}

/* Keeps the clock fresh until the next review. `last` is its latest setting. */
static void tick(struct ticker *ticker, struct clock_pair *last)
{
	struct coarse_clock *clock = &ticker->server->arena->coarse_clock;
	uint64_t period = (uint64_t)((double)ticker->resolution_ns * PERIOD_SHARE), due = last->ns;
	for (uint64_t review = due + REVIEW_NS; due < review;) {
		due = MAX(due + period, last->ns + period / 2);
		sleep_until(due);
		struct clock_pair now = read_clocks(ticker);
		coarse_clock_advance(clock, now.ticks);
		if (now.ns - last->ns > HOLD_UP_RESOLUTIONS * ticker->resolution_ns)
			note_hold_up(ticker, last->ticks, now.ticks);
		*last = now;
	}
}

static void *run(void *argument)
{
	struct ticker *ticker = argument;
	struct arena *arena = ticker->server->arena;
	/* A real-time thread is never held up by busy ones, but only a privileged user gets one. */
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	prctl(PR_SET_TIMERSLACK, 1);
	struct clock_pair last = { 0 };
	for (uint32_t closed = UINT32_MAX; !load_relaxed(&ticker->stopping);) {
		uint32_t before = closed;
		closed = load_relaxed(&arena->closed);
		if (closed == before || sizeof(uintptr_t) < sizeof last.ticks) {
			store_relaxed(&arena->coarse_clock.ticks, 0);
			last.ticks = 0;
			sleep_until(monotonic_ns() + REVIEW_NS);
			continue;
		}
		if (!last.ticks) {
			last = read_clocks(ticker);
			store_relaxed(&arena->coarse_clock.ticks, (uintptr_t)last.ticks);
		}
		tick(ticker, &last);
	}
	store_relaxed(&arena->coarse_clock.ticks, 0);
	return NULL;
}

bool ticker_start(struct ticker *ticker, const struct arena_server *server, uint64_t resolution_ns,
		  struct error *err)
{
	*ticker = (struct ticker){ server, resolution_ns, .lock = PTHREAD_MUTEX_INITIALIZER };
	struct clock_pair first = read_clocks(ticker);
	sleep_until(first.ns + FINEST_RESOLUTION_NS);
	struct clock_pair second = read_clocks(ticker);
	server->arena->coarse_clock.stale_ticks =
		(uintptr_t)((second.ticks - first.ticks) * STALE_RESOLUTIONS * resolution_ns /
			    (second.ns - first.ns));
	errno = thread_start_without_signals(&ticker->thread, "fluoro-tick", run, ticker);
	if (errno)
		ticker->server = NULL;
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
}
