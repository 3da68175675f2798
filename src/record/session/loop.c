/* The recorder's main loop. Each round reaps children, answers requests, drains the blocks that are
 * ready, lets the overhead controller decide, and writes. recorder_finish is the last round. */
#include <sys/wait.h>

#include "record/attach/attach.h"
#include "record/session/launch.h"

/* How often everything written so far goes into the trace. */
#define FLUSH_NS (250 * MS)
#define BUSY_POLL_NS (1 * MS)
#define TRIGGER_POLL_NS (5 * MS)
#define IDLE_POLL_NS (50 * MS)
/* How long an untraced process that outlives the program gets to start a traced one. */
#define STRAGGLER_NS (500 * MS)

static size_t take_ends(struct arena *arena, struct arena_end out[ARENA_END_COUNT])
{
	size_t count = 0;
	for (struct arena_end *end = arena->ends; end < arena->ends + ARENA_END_COUNT; end++) {
		if (load_acquire(&end->pid)) {
			out[count++] = *end;
			store_release(&end->pid, 0);
		}
	}
	return count;
}

/* Blocks are scanned first: a process must be known by one before it can be ended. */
static void scan_arena(struct recorder *r)
{
	struct arena_start starts[ARENA_START_COUNT];
	struct arena_end ends[ARENA_END_COUNT];
	size_t count = 0, end_count = take_ends(r->server.arena, ends);
	for (size_t i = 0; i < ARENA_START_COUNT; i++) {
		struct arena_start *start = &r->server.arena->starts[i];
		if (load_acquire(&start->process)) {
			starts[count++] = *start;
			store_release(&start->process, 0);
		}
	}
	drain_scan(&r->drain);
	for (size_t i = 0; i < count; i++)
		processes_started(&r->processes, starts[i]);
	/* Its parent may have waited long after it ended, so the time is not known. */
	for (size_t i = 0; i < end_count; i++)
		processes_reaped(&r->processes, map_pair(ends[i].pid_namespace, ends[i].pid),
				 ends[i].status, 0);
}

/* The recorder may have been busy since the program ended. */
static uint64_t ticks_at_end(const struct recorder *r, pid_t pid)
{
	uint64_t ended_ns = pid == r->child ? launch_end_ns() : 0;
	uint64_t since = ended_ns ? monotonic_ns() - ended_ns : 0;
	return r->server.ticks() - (uint64_t)((double)since * r->overhead.ticks_per_ns);
}

static void reap_children(struct recorder *r)
{
	int status;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		uint64_t ticks = ticks_at_end(r, pid);
		if (pid == r->child) {
			launch_stop_forwarding();
			r->child = 0;
			r->last_traced_ns = monotonic_ns();
			r->result->status = launch_status_for_shell(status);
		}
		scan_arena(r);
		processes_reaped(&r->processes, (uint32_t)pid, status, ticks);
	}
	r->has_descendants = pid == 0;
}

static void update_header(struct recorder *r)
{
	uint64_t dropped = wide_count_value(&r->server.arena->dropped);
	if (dropped > r->dropped) {
		trace_writer_count_dropped(&r->writer, dropped - r->dropped);
		r->dropped = dropped;
	}
	trace_writer_update_header(&r->writer);
}

/* With few samples, the cost of reading the clock is the safer figure. */
static void update_probe_cost(struct recorder *r)
{
	enum { FEWEST_SAMPLES = 4 };
	const struct arena *arena = r->server.arena;
	uint64_t samples = load_relaxed(&arena->probe_samples),
		 events = MAX(samples, 1) * PROBE_SAMPLE_EVENTS;
	double ps = (double)wide_count_value(&arena->probe_ticks) / (double)events /
		    r->overhead.ticks_per_ns * 1000;
	if (samples >= FEWEST_SAMPLES && ps < UINT32_MAX)
		r->writer.header.probe_ps = (uint32_t)ps;
}

static uint64_t deadline_of(const struct recorder *r)
{
	return r->options->duration_ns
		       ? r->started_ns + recorder_delay_ns(r) + r->options->duration_ns
		       : UINT64_MAX;
}

static bool should_go_on(struct recorder *r, uint64_t now)
{
	if (now >= deadline_of(r) || r->writer.full_ticks ||
	    (r->writer.is_stream && r->writer.header.write_errno))
		return false;
	if (r->options->pid)
		return !launch_was_interrupted() && server_has_clients(&r->server);
	if (r->child)
		return true;
	if (!r->has_descendants || launch_was_interrupted())
		return false;
	processes_prune(&r->processes);
	if (!(r->processes.running.count || r->processes.latest_foreign) ||
	    !server_has_clients(&r->server))
		return now - r->last_traced_ns < STRAGGLER_NS;
	if (!r->said_waiting)
		r->options->say(
			"the program has ended; still recording the processes it left running "
			"(Ctrl-C stops the recording)");
	r->said_waiting = true;
	r->last_traced_ns = now;
	return true;
}

void recorder_calibrate(struct recorder *r)
{
	struct clock_pair origin = r->writer.origin,
			  latest = clock_pair_read(r->server.ticks, monotonic_ns);
	clock_rate_add(&r->clock_rate, origin);
	clock_rate_add(&r->clock_rate, latest);
	struct clock_estimate estimate = clock_rate_estimate(&r->clock_rate);
	double ticks_per_ns = estimate.ns_per_tick > 0 ? 1 / estimate.ns_per_tick : 1;
	/* The recorder has far more readings than reach the trace, so it takes steps out itself. */
	if (estimate.step_ns && latest.ticks > origin.ticks)
		latest.ns = origin.ns +
			    (uint64_t)((double)(latest.ticks - origin.ticks) / ticks_per_ns);
	r->writer.latest = latest;
	if (estimate.step_ns && !r->said_step) {
		char *warning = clock_step_describe(estimate.step_ns);
		recorder_warn(r, warning);
		free(warning);
		r->said_step = true;
	}
	r->overhead.ticks_per_ns = r->flight.triggers.ticks_per_ns = ticks_per_ns;
	r->flight.triggers.begin_ticks =
		origin.ticks + (uint64_t)((double)recorder_delay_ns(r) * ticks_per_ns);
	/* These err towards keeping; readers apply the limits exactly, with the final rate. */
	if (recorder_delay_ns(r))
		r->pipeline.begin_ticks = origin.ticks + (uint64_t)((double)recorder_delay_ns(r) *
								    ticks_per_ns * 0.99);
	r->call_filter.min_ticks =
		(uint64_t)((double)r->options->min_duration_ns * ticks_per_ns * 0.99);
}

static enum drain_depth usual_depth(const struct record_options *options)
{
	if (options->triggers.count)
		return DRAIN_OPEN;
	return options->ring_size || options->budget > 0 ? DRAIN_CLOSED : DRAIN_FULL_CHUNKS;
}

/* Returns whether any block was ready. A ring takes open blocks at no cost to the trace. */
static bool drain_round(struct recorder *r, bool flush, bool asked, uint64_t now)
{
	uint64_t open_runs = r->drain.open_runs;
	r->drain.spares_open = !r->pipeline.flight && !asked && !pacer_allows(&r->pacer, now);
	bool busy = drain_blocks(&r->drain, flush ? DRAIN_RECENT : usual_depth(r->options));
	pacer_charge(&r->pacer, now, r->drain.open_runs - open_runs);
	return busy;
}

/* Returns whether there is more to write. */
static bool write_rest(struct recorder *r, bool all)
{
	bool more = false;
	ticker_report(&r->ticker, &r->control_log);
	if (r->pipeline.flight && r->snapshots_asked)
		flight_save(&r->flight, (struct control_event){ .kind = CONTROL_SNAPSHOT,
								.ticks = r->server.ticks() });
	r->snapshots_begun |= r->snapshots_asked;
	r->snapshots_asked = 0;
	if (all || r->snapshots_begun)
		activity_write(r, ACTIVITY_COMPLETE);
	else if (r->flight.queued.count)
		activity_write(r, ACTIVITY_WINDOW);
	if (r->pipeline.flight)
		more = flight_write(&r->flight, all);
	else
		control_log_write(&r->control_log);
	if (r->flight.cut_calls)
		recorder_warn(r,
			      "a slow call was longer than the ring, so only its last part can be "
			      "explained; use a larger --ring, or "
			      "--overhead or --min-duration");
	if (all || r->snapshots_begun)
		update_probe_cost(r);
	if (r->snapshots_begun && !more) {
		update_header(r);
		recorder_answer_snapshots(r);
	}
	return more;
}

static void keep_to_budget(struct recorder *r)
{
	bool is_coarse = r->options->resolution_ns && !load_relaxed(&r->ticker.has_given_up);
	r->overhead.event_ns = r->clock_read_ns / (is_coarse ? COARSE_EVENTS_PER_CLOCK_READ : 1);
	overhead_decide(&r->overhead, monotonic_ns());
}

void recorder_run(struct recorder *r)
{
	struct arena *arena = r->server.arena;
	uint64_t next_flush = monotonic_ns() + FLUSH_NS;
	for (;;) {
		uint32_t rung = load_acquire(&arena->doorbell),
			 notes = load_acquire(&arena->snapshots);
		server_beat(&r->server);
		if (!r->options->pid)
			reap_children(r);
		recorder_calibrate(r);
		recorder_answer_requests(r);
		scan_arena(r);
		uint64_t now = monotonic_ns(), slots = r->drain.slots;
		if (!should_go_on(r, now))
			return;
		notices_say_early(r, now);
		bool asked = r->snapshots_asked || notes != r->snapshot_notes;
		bool flush = asked || now >= next_flush;
		r->snapshot_notes = notes;
		if (flush)
			processes_prune(&r->processes);
		bool busy = drain_round(r, flush, asked, now);
		if (r->pipeline.overhead)
			keep_to_budget(r);
		bool more = write_rest(r, false);
		if (flush) {
			activity_write(r, ACTIVITY_FLUSH);
			update_header(r);
			next_flush = monotonic_ns() + FLUSH_NS;
		}
		bool spins = ticker_is_lent();
		watcher_relieve(&r->activity.watcher, spins);
		store_release(&arena->dozing, !busy && !spins);
		uint64_t nap = busy                         ? BUSY_POLL_NS
			       : r->options->triggers.count ? TRIGGER_POLL_NS
							    : IDLE_POLL_NS;
		nap = MIN(nap, deadline_of(r) - now);
		if (more || r->drain.slots - slots >= CHUNK_SLOT_LIMIT / 2)
			continue;
		store_relaxed(&r->ticker.main_loop_sleeps, !spins);
		if (spins)
			ticker_spin(nap);
		else
			server_sleep(&r->server, rung, nap);
		store_relaxed(&r->ticker.main_loop_sleeps, false);
	}
}

static void write_last(struct recorder *r, uint64_t end_ticks)
{
	notices_warn_of_patterns(r);
	drain_blocks(&r->drain, DRAIN_LAST);
	if (r->pipeline.flight)
		flight_save(&r->flight, (struct control_event){ 0 });
	write_rest(r, true);
	if (r->writer.full_ticks) {
		control_log_add(&r->control_log,
				(struct control_event){ CONTROL_FULL, 0, r->writer.full_ticks, 0 });
		control_log_write(&r->control_log);
		r->options->say("the trace has reached --max-size");
	}
	processes_finish(&r->processes, end_ticks);
	const char *reason, *unexplained = objects_finish(&r->objects, &reason);
	if (unexplained)
		recorder_warn_about(r, "cannot explain the call sites of", unexplained, reason);
	update_header(r);
}

void recorder_finish(struct recorder *r, struct attachment *attachment)
{
	recorder_answer_requests(r);
	scan_arena(r);
	processes_prune(&r->processes);
	if (!server_has_clients(
		    &r->server)) /* any that are left are zombies, or have called exec */
		map_free(&r->processes.running);
	/* While the sleds go off, ends of calls are missed, so readers ignore events after this
	 * time. */
	uint64_t end_ticks = r->server.ticks();
	map_each (entry, &r->processes.running)
		control_log_add(&r->control_log,
				(struct control_event){ CONTROL_STOP, (uint32_t)entry->value,
							end_ticks, 0 });
	ticker_stop(&r->ticker, &r->control_log);
	store_release(&r->server.arena->finished, 1);
	policy_publish(&r->policy);
	if (attachment)
		attach_end(r, attachment);
	scan_arena(r);
	recorder_calibrate(r);
	if (r->writer.started)
		write_last(r, end_ticks);
}
