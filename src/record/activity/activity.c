#include "record/activity/activity.h"

#include <errno.h>
#include <stdio.h>

#include "record/session/recorder.h"

/* How long stretches and streams wait for each other. */
#define PATIENCE_NS (2000 * MS)

/* What the program pays for a context switch and for a sample, apart from timers. */
enum { SWITCH_NS = 1300, SAMPLE_NS = 5000 };
/* Each switch sets the timer for samples. That is cheap unless it is the next to expire, which is
 * when it comes sooner than about this. */
#define NEXT_TIMER_NS (2 * MS)
/* Samples take this share of an overhead budget at most, and all of this module a larger one. */
#define SAMPLE_SHARE 0.2
#define WHOLE_SHARE 0.6
enum { COSTLY_ROUND_LIMIT = 2 };
/* Less CPU time than this, as between two snapshots, tells too little of their share. */
#define SHORTEST_CHARGE_NS 40e6

static uint64_t sample_ns(const struct recorder *r)
{
	return SAMPLE_NS + r->timer_cost.interrupt_ns;
}

/* Where timers are dear, so is the kernel's other code: each exit to the host cools the caches. */
static uint64_t switch_ns(const struct recorder *r)
{
	return SWITCH_NS + r->timer_cost.arming_ns / 4;
}

/* What sampling adds to that. */
static uint64_t arming_ns(const struct recorder *r)
{
	uint64_t period = r->activity.watcher.switches.events.sampling.period_ns;
	return period ? r->timer_cost.arming_ns * MIN(period, NEXT_TIMER_NS) / period : 0;
}

void activity_start(struct recorder *r)
{
	struct activity *a = &r->activity;
	uint64_t period = r->options->sample_rate ? 1000 * MS / r->options->sample_rate : 0;
	bool has_budget = r->options->budget > 0;
	if (has_budget && period)
		period = MAX(period, (uint64_t)((double)sample_ns(r) /
						(r->options->budget * SAMPLE_SHARE)));
	a->refusal = watcher_start(&a->watcher, &r->server, r->options->pid,
				   (struct sampling){ period, has_budget });
	a->log.writer = &r->writer;
	a->log.period_ns = a->refusal ? 0 : period;
	a->log.flags =
		a->watcher.switches.events.attributes.exclude_kernel ? 0 : ACTIVITY_SAMPLES_KERNEL;
}

void activity_attached(struct recorder *r, uint64_t start, uint64_t size)
{
	struct watcher *w = &r->activity.watcher;
	pthread_mutex_lock(&w->lock);
	w->switches.code.runtime_start = start;
	w->switches.code.runtime_size = size;
	code_map_replace(&w->switches.code, (uint32_t)r->options->pid, start, size);
	pthread_mutex_unlock(&w->lock);
	map_each (entry, &r->pipeline.streams) {
		const struct recorded_stream *stream = map_entry_pointer(entry);
		vec_push(&r->drain.first_blocks, stream->checkpoint.owner);
	}
}

/* After exec, a thread goes on as another stream. The stretch in which that happens is cut. */
static void change_stream(struct activity *a, struct watched_thread *thread, uint64_t ticks)
{
	watched_stretch_vec *settled = &thread->settled;
	size_t before = 0;
	while (before < settled->count && settled->items[before].end <= ticks)
		before++;
	if (before == settled->count || settled->items[before].start >= ticks) {
		log_take(&a->log, &a->watcher.threads, thread, before);
		return;
	}
	struct watched_stretch rest = settled->items[before];
	settled->items[before] =
		(struct watched_stretch){ rest.start, ticks, .kind = STRETCH_RUNNING };
	log_take(&a->log, &a->watcher.threads, thread, before + 1);
	rest.start = ticks;
	vec_push(settled, rest);
	memmove(settled->items + 1, settled->items, (settled->count - 1) * sizeof rest);
	settled->items[0] = rest;
}

static int compare_streams(const void *left, const void *right)
{
	return COMPARE(((const struct new_stream *)left)->block.stream,
		       ((const struct new_stream *)right)->block.stream);
}

static void match_streams(struct activity *a, uint64_t now_ns)
{
	size_t kept = 0;
	vec_sort(&a->new_streams, compare_streams);
	vec_each (stream, &a->new_streams) {
		struct watched_thread *thread = watcher_owner_of(&a->watcher, &stream->block);
		if (!thread && now_ns - stream->seen_ns < PATIENCE_NS)
			a->new_streams.items[kept++] = *stream;
		if (!thread || thread->stream >= stream->block.stream)
			continue;
		if (thread->stream)
			change_stream(a, thread, stream->block.ticks);
		thread->stream = stream->block.stream;
		thread->process = stream->block.process;
	}
	a->new_streams.count = kept;
}

enum sacrifice { SACRIFICE_NOTHING, SACRIFICE_SAMPLES, SACRIFICE_PERF_EVENTS };

/* Returns what it has had to give up. */
static enum sacrifice charge_budget(struct recorder *r)
{
	struct activity *a = &r->activity;
	struct switches *switches = &a->watcher.switches;
	uint64_t switch_count = switches->switch_count - a->switch_count;
	uint64_t cost = switch_count * (switch_ns(r) + arming_ns(r)) +
			(switches->sample_count - a->sample_count) * sample_ns(r);
	double busy_ns = r->overhead.busy_ns - a->busy_ns;
	if (busy_ns < SHORTEST_CHARGE_NS)
		return SACRIFICE_NOTHING;
	/* Attaching has made every thread switch, which does not happen again. */
	double share = r->options->pid && a->busy_ns == 0
			       ? 0
			       : (double)cost / busy_ns / r->overhead.budget;
	a->switch_count = switches->switch_count;
	a->sample_count = switches->sample_count;
	a->busy_ns = r->overhead.busy_ns;
	r->overhead.share_taken = MIN(share, WHOLE_SHARE);
	a->costly_rounds = share > WHOLE_SHARE ? a->costly_rounds + 1 : 0;
	if (a->costly_rounds < COSTLY_ROUND_LIMIT && share < 2 * WHOLE_SHARE)
		return SACRIFICE_NOTHING;
	if (share * (double)(switch_count * switch_ns(r)) < WHOLE_SHARE * (double)cost) {
		perf_events_stop_sampling(&switches->events);
		a->costly_rounds = 0;
		return SACRIFICE_SAMPLES;
	}
	watcher_use_stalls(&a->watcher);
	return SACRIFICE_PERF_EVENTS;
}

static void say_coarser(struct recorder *r, const char *cause, const char *remedy)
{
	char *message = xasprintf("%s, so there are no samples, and waits under 10 ms may count as "
				  "running; %s",
				  cause, remedy);
	r->options->say(message);
	free(message);
}

static void say_refusal(struct recorder *r, int refusal)
{
	enum { HIGHEST_USABLE = 2 };
	FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
	char level[16] = "";
	if (setting) {
		fgets(level, sizeof level, setting);
		fclose(setting);
	}
	if (refusal == EMFILE)
		say_coarser(r, "the process has too many threads for perf events",
			    "they need a descriptor for each thread and CPU (ulimit -n), or start "
			    "the program under 'fluoro record'");
	else if (refusal == ENOMEM)
		say_coarser(r, "there is no locked memory left for perf events",
			    "raise ulimit -l or kernel.perf_event_mlock_kb");
	else if (strtol(level, NULL, 10) > HIGHEST_USABLE)
		say_coarser(r, "perf events are refused",
			    "'sysctl kernel.perf_event_paranoid=2' allows them");
	else
		say_coarser(r, "perf events are refused",
			    "they need kernel.perf_event_paranoid at 2 or less, and in a container "
			    "--cap-add PERFMON");
}

/* What comes after a pause is left to grow old and be dropped, unless the process resumes. */
static size_t count_wanted(const struct recorder *r, const struct watched_thread *thread)
{
	const watched_stretch_vec *settled = &thread->settled;
	uint64_t pause = map_get(&r->control_log.paused_since, thread->process);
	if (!pause)
		return settled->count;
	size_t count = 0;
	while (count < settled->count && settled->items[count].start < pause)
		count++;
	return count;
}

/* Returns the time before which nothing more is going to be claimed. */
static uint64_t take_stretches(struct recorder *r, enum activity_moment moment)
{
	struct activity *a = &r->activity;
	struct watcher *w = &a->watcher;
	vec_each (block, &r->drain.first_blocks)
		vec_push(&a->new_streams, ((struct new_stream){ *block, monotonic_ns() }));
	r->drain.first_blocks.count = 0;
	pthread_mutex_lock(&w->lock);
	watcher_round(w);
	match_streams(a, w->last_round.ns);
	watcher_settle(w, moment == ACTIVITY_COMPLETE);
	threads_each (thread, &w->threads)
		if (thread->stream)
			log_take(&a->log, &w->threads, thread, count_wanted(r, thread));
	uint64_t old = w->last_round.ticks -
		       MIN(w->last_round.ticks, inspector_ticks(&w->inspector, PATIENCE_NS));
	threads_prune(&w->threads, old);
	enum sacrifice given_up = r->pipeline.overhead && moment == ACTIVITY_FLUSH
					  ? charge_budget(r)
					  : SACRIFICE_NOTHING;
	/* Or readers would take the lack of samples for time in the kernel. */
	a->log.period_ns = given_up == SACRIFICE_NOTHING ? a->log.period_ns : 0;
	a->log.flags |= w->method == WATCH_STALLS ? ACTIVITY_PRESUMES : 0;
	pthread_mutex_unlock(&w->lock);
	if (given_up == SACRIFICE_SAMPLES)
		r->options->say("samples stop early: the program switches too often for them to "
				"fit the budget; a larger --overhead leaves room for them");
	if (given_up == SACRIFICE_PERF_EVENTS)
		say_coarser(r, "the program switches too often for perf events to fit the budget",
			    "a larger --overhead leaves room for them");
	return old;
}

void activity_write(struct recorder *r, enum activity_moment moment)
{
	struct activity *a = &r->activity;
	uint64_t old = take_stretches(r, moment);
	if (r->pipeline.flight)
		log_trim(&a->log, &r->flight, old);
	if (!r->writer.started)
		return;
	if (a->refusal)
		say_refusal(r, a->refusal);
	a->refusal = 0;
	if (!r->pipeline.flight || moment != ACTIVITY_FLUSH)
		log_write(&a->log);
	if (moment == ACTIVITY_FLUSH || !a->log.places.unnamed.count)
		return;
	server_beat_by_timer(&r->server, true);
	places_write(&a->log.places, &r->writer);
	server_beat_by_timer(&r->server, false);
}

void activity_free(struct activity *a)
{
	log_free(&a->log);
	watcher_free(&a->watcher);
	vec_free(&a->new_streams);
}
