#include "record/record.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "base/units.h"
#include "record/attach.h"
#include "record/launch.h"

#define MS UINT64_C(1000000)

/* How often everything written so far goes into the trace. */
#define FLUSH_NS (250 * MS)
#define BUSY_POLL_NS (1 * MS)
#define TRIGGER_POLL_NS (5 * MS)
#define IDLE_POLL_NS (50 * MS)
/* How long an untraced process that outlives the program gets to start a traced one. */
#define STRAGGLER_NS (500 * MS)

/* A program's blocks must be known before the news that it has ended. */
static void survey(struct recorder *r)
{
	struct arena_start starts[ARENA_START_COUNT];
	size_t count = 0;
	for (size_t i = 0; i < ARENA_START_COUNT; i++) {
		struct arena_start *start = &r->host.arena->starts[i];
		if (load_acquire(&start->process)) {
			starts[count++] = *start;
			store_release(&start->process, 0);
		}
	}
	drain_survey(&r->drain);
	for (size_t i = 0; i < count; i++)
		processes_started(&r->processes, starts[i]);
}

static int status_for_shell(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static void reap_children(struct recorder *r)
{
	int status;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		uint64_t ticks = r->host.ticks();
		if (pid == r->child) {
			launch_stop_forwarding();
			r->child = 0;
			r->last_traced_ns = monotonic_ns();
			r->result->status = status_for_shell(status);
		}
		survey(r);
		processes_reaped(&r->processes, (uint32_t)pid, status, ticks);
	}
	r->has_descendants = pid == 0;
}

static void update_header(struct recorder *r)
{
	uint64_t dropped = wide_count_value(&r->host.arena->dropped);
	if (dropped > r->dropped) {
		writer_count_dropped(&r->writer, dropped - r->dropped);
		r->dropped = dropped;
	}
	writer_update_header(&r->writer);
}

static bool should_go_on(struct recorder *r, uint64_t now)
{
	if (r->options->duration_ns && now - r->started_ns >= r->options->duration_ns)
		return false;
	if (r->options->pid)
		return !launch_was_interrupted() && host_has_guests(&r->host);
	if (r->child)
		return true;
	if (!r->has_descendants || launch_was_interrupted())
		return false;
	processes_prune(&r->processes);
	if (!(r->processes.running.count || r->processes.latest_foreign) ||
	    !host_has_guests(&r->host))
		return now - r->last_traced_ns < STRAGGLER_NS;
	if (!r->said_waiting)
		r->options->say(
			"the program has ended; still recording the processes it left running "
			"(Ctrl-C stops the recording)");
	r->said_waiting = true;
	r->last_traced_ns = now;
	return true;
}

static void calibrate(struct recorder *r)
{
	struct clock_pair origin = r->writer.origin,
			  latest = clock_pair_read(r->host.ticks, monotonic_ns);
	double ticks_per_ns =
		(double)(latest.ticks - origin.ticks) / (double)MAX(latest.ns - origin.ns, 1);
	r->writer.latest = latest;
	r->governor.ticks_per_ns = r->flight.triggers.ticks_per_ns = ticks_per_ns;
	/* The reader draws the line exactly, with the final rate. */
	r->thinner.min_ticks =
		(uint64_t)((double)r->options->min_duration_ns * ticks_per_ns * 0.99);
}

static enum drain_depth usual_depth(const struct record_options *options)
{
	if (options->triggers.count)
		return DRAIN_OPEN;
	return options->ring_size || options->budget > 0 ? DRAIN_CLOSED : DRAIN_FULL_CHUNKS;
}

/* Returns whether there is more to write. */
static bool write_rest(struct recorder *r, bool all)
{
	bool more = false;
	if (r->outlet.flight && r->snapshots_asked)
		flight_save(&r->flight,
			    (struct fact){ .kind = FACT_SNAPSHOT, .ticks = r->host.ticks() });
	r->snapshots_begun |= r->snapshots_asked;
	r->snapshots_asked = 0;
	if (r->outlet.flight)
		more = flight_write(&r->flight, all);
	else
		journal_write(&r->journal);
	if (r->flight.cut_calls)
		recorder_warn(r, "a slow call was longer than the ring, so its start is missing "
				 "and it has no "
				 "duration in reports; use a larger --ring, or --overhead or "
				 "--min-duration");
	if (r->snapshots_begun && !more) {
		update_header(r);
		recorder_answer_snapshots(r);
	}
	return more;
}

static void record_until_done(struct recorder *r)
{
	struct arena *arena = r->host.arena;
	uint64_t next_flush = monotonic_ns() + FLUSH_NS;
	for (;;) {
		uint32_t rung = load_acquire(&arena->doorbell),
			 notes = load_acquire(&arena->snapshots);
		host_beat(&r->host);
		if (!r->options->pid)
			reap_children(r);
		calibrate(r);
		recorder_answer_requests(r);
		survey(r);
		uint64_t now = monotonic_ns(), slots = r->drain.slots;
		if (!should_go_on(r, now))
			return;
		bool flush = now >= next_flush || r->snapshots_asked || notes != r->snapshot_notes;
		r->snapshot_notes = notes;
		if (flush)
			processes_prune(&r->processes);
		bool busy = drain_blocks(&r->drain, flush ? DRAIN_RECENT : usual_depth(r->options));
		if (r->outlet.governor)
			governor_decide(&r->governor, monotonic_ns());
		bool more = write_rest(r, false);
		if (flush) {
			update_header(r);
			next_flush = monotonic_ns() + FLUSH_NS;
		}
		store_release(&arena->dozing, !busy);
		uint64_t nap = busy                         ? BUSY_POLL_NS
			       : r->options->triggers.count ? TRIGGER_POLL_NS
							    : IDLE_POLL_NS;
		if (r->options->duration_ns)
			nap = MIN(nap, r->started_ns + r->options->duration_ns - now);
		if (!more && r->drain.slots - slots < CHUNK_SLOT_LIMIT / 2)
			host_sleep(&r->host, rung, nap);
	}
}

static uint64_t children_cpu_ns(void)
{
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MS +
	       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static char *explain_silence(const struct recorder *r, const struct program *program)
{
	if (r->warnings.count)
		return xstrdup(r->warnings.items[0]);
	if (!r->writer.started && program)
		return program_explain_silence(program);
	if (r->options->paused)
		return xstrdup("nothing ran after a call of fluoro_start()");
	if (r->drain.slots && (r->options->min_duration_ns || r->options->max_depth))
		return xstrdup("no call was long enough");
	if (r->options->pid)
		return xstrdup("no traced function was entered or left meanwhile; 'fluoro report' "
			       "shows the calls in progress");
	if (r->writer.header.skipped)
		return xstrdup("none of the functions that the filter kept ran");
	uint64_t count = objects_function_count(&r->objects);
	return xasprintf(
		"none of the %s function%s with sleds ran; plain clang gives sleds only to "
		"large functions, and 'fluoro cc' to all",
		units_count(count).text, plural(count));
}

static void write_last(struct recorder *r, uint64_t end_ticks)
{
	string_vec complaints = steering_complaints(&r->steering);
	vec_each (complaint, &complaints)
		recorder_warn(r, *complaint);
	strings_free(&complaints);
	drain_blocks(&r->drain, DRAIN_LAST);
	if (r->outlet.flight)
		flight_save(&r->flight, (struct fact){ 0 });
	write_rest(r, true);
	processes_finish(&r->processes, end_ticks);
	const char *unexplained = objects_finish(&r->objects);
	if (unexplained)
		recorder_warn_about(r, "cannot explain the call sites of", unexplained,
				    "it has no debug information (build with -g)");
	update_header(r);
}

/* `program` is NULL after attaching. */
static void finish(struct recorder *r, const struct program *program, struct attachment *attachment)
{
	struct record_result *result = r->result;
	recorder_answer_requests(r);
	survey(r);
	processes_prune(&r->processes);
	if (!host_has_guests(&r->host)) /* any that are left are zombies, or have called exec */
		map_free(&r->processes.running);
	/* While the sleds go off, ends of calls are missed. Readers pass over that. */
	uint64_t end_ticks = r->host.ticks();
	const struct map *running = &r->processes.running;
	for (size_t i = 0; i < running->capacity; i++)
		if (running->entries[i].value)
			journal_add(&r->journal,
				    (struct fact){ FACT_STOP, (uint32_t)running->entries[i].value,
						   end_ticks, 0 });
	store_release(&r->host.arena->finished, 1);
	steering_publish(&r->steering);
	if (attachment)
		attach_end(r, attachment);
	survey(r);
	calibrate(r);
	if (r->writer.started)
		write_last(r, end_ticks);
	result->written = r->writer.started;
	result->events = r->writer.events;
	result->dropped = wide_count_value(&r->writer.header.dropped);
	result->overhead_ns = r->drain.slots * r->writer.header.probe_ps / 1000;
	result->size = r->writer.size;
	vec_each (dropped, &r->governor.was_dropped)
		result->functions_dropped += *dropped;
	if (!result->events && !result->dropped)
		result->why_empty = explain_silence(r, program);
}

static void start_clock(struct recorder *r)
{
	struct timespec wall;
	r->writer.header.flags = r->host.ticks == monotonic_ns ? 0 : TRACE_CYCLE_COUNTER;
	clock_gettime(CLOCK_REALTIME, &wall);
	r->writer.origin = clock_pair_read(r->host.ticks, monotonic_ns);
	r->writer.header.wall_ns = (uint64_t)wall.tv_sec * 1000 * MS + (uint64_t)wall.tv_nsec;
	r->writer.header.probe_ps = clock_read_cost(r->host.ticks, monotonic_ns);
	r->started_ns = r->writer.origin.ns;
	calibrate(r);
}

static void note_options(struct recorder *r)
{
	const struct record_options *options = r->options;
	const struct fact facts[] = {
		{ .kind = FACT_RING, .value = options->ring_size },
		{ .kind = FACT_BUDGET, .value = (uint64_t)(options->budget * 1e6 + 0.5) },
		{ .kind = FACT_MIN_DURATION, .value = options->min_duration_ns },
		{ .kind = FACT_MAX_DEPTH, .value = options->max_depth },
		{ .kind = FACT_ATTACH, .value = options->pid != 0 },
	};
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		if (facts[i].value)
			journal_add(&r->journal, facts[i]);
}

static void connect_parts(struct recorder *r)
{
	const struct record_options *options = r->options;
	struct outlet *outlet = &r->outlet;
	r->objects.writer = r->processes.writer = &r->writer;
	r->journal.objects = &r->objects;
	r->steering = (struct steering){ .host = &r->host,
					 .objects = &r->objects,
					 .journal = &r->journal,
					 .filter = options->filter,
					 .triggers = &r->flight.triggers };
	vec_each (trigger, &options->triggers)
		steering_add_trigger(&r->steering, trigger->glob, trigger->ns);
	r->governor = (struct governor){ .budget = options->budget,
					 .steering = &r->steering,
					 .processes = &r->processes };
	r->thinner.max_depth = options->max_depth;
	r->flight = (struct flight){ .ring_size = options->ring_size,
				     .keep = options->keep,
				     .chunker = &outlet->chunker,
				     .journal = &r->journal,
				     .tracking = &outlet->tracking };
	chunker_init(&outlet->chunker, &r->objects);
	outlet->journal = &r->journal;
	outlet->governor = options->budget > 0 ? &r->governor : NULL;
	outlet->thinner = options->min_duration_ns || options->max_depth ? &r->thinner : NULL;
	outlet->flight = options->ring_size ? &r->flight : NULL;
	r->drain = (struct drain){ .host = &r->host, .outlet = outlet, .processes = &r->processes };
	drain_init(&r->drain);
	r->host.arena->filtering = options->filter->patterns.count || outlet->governor;
	r->host.arena->governed = outlet->governor || options->pid;
	start_clock(r);
	r->governor.event_ns = r->writer.header.probe_ps / 1000.0;
	note_options(r);
}

static void free_parts(struct recorder *r)
{
	drain_free(&r->drain);
	flight_free(&r->flight);
	outlet_free(&r->outlet);
	governor_free(&r->governor);
	steering_free(&r->steering);
	journal_free(&r->journal);
	objects_free(&r->objects);
	processes_free(&r->processes);
	strings_free(&r->warnings);
}

static bool record_program(struct recorder *r, const struct program *program, struct error *err)
{
	struct launch launch = { program, r->options->command, r->options->runtime,
				 r->host.variable, &r->host.arena->doorbell };
	if (r->options->call_sites)
		setenv(CALL_SITES_VARIABLE, "1", true);
	if (r->options->exact_tails)
		setenv(EXACT_TAILS_VARIABLE, "1", true);
	if (r->options->paused)
		setenv(PAUSED_VARIABLE, "1", true);
	if (!launch_program(&launch, &r->child, err)) {
		r->result->status = errno == ENOENT ? 127 : 126;
		return false;
	}
	record_until_done(r);
	finish(r, program, NULL);
	return true;
}

static bool record_process(struct recorder *r, struct attachment *attachment, struct error *err)
{
	launch_watch_signals(&r->host.arena->doorbell);
	if (!attach_begin(r, attachment, err))
		return false;
	r->started_ns = monotonic_ns();
	if (!r->options->duration_ns)
		r->options->say(
			"attached; Ctrl-C ends the recording and leaves the process running");
	record_until_done(r);
	finish(r, NULL, attachment);
	r->result->status = EXIT_SUCCESS;
	return true;
}

/* The recording's time is up, and the program runs on untraced. */
static void wait_for_program(struct recorder *r)
{
	int status;
	r->options->say(
		"the recording is over and its trace is whole; waiting for the program to end");
	if (waitpid(r->child, &status, 0) > 0)
		r->result->status = status_for_shell(status);
}

static bool record_into_file(struct recorder *r, const struct program *program,
			     struct attachment *attachment, struct error *err)
{
	uint64_t buffer_size = r->options->buffer_size;
	if (!buffer_size)
		buffer_size = attachment ? attach_buffer_size(attachment) : UINT64_MAX;
	r->result->status = EXIT_FAILURE;
	if (!writer_open(r->options->output, &r->writer, err))
		return false;
	bool ran = host_create(buffer_size, &r->host, err);
	if (ran) {
		connect_parts(r);
		ran = attachment ? record_process(r, attachment, err)
				 : record_program(r, program, err);
		free_parts(r);
	}
	writer_close(&r->writer);
	r->result->write_errno = (int)r->writer.header.write_errno;
	if (ran && r->child)
		wait_for_program(r);
	if (program)
		r->result->cpu_ns = children_cpu_ns();
	return ran;
}

bool record_run(const struct record_options *options, struct record_result *out, struct error *err)
{
	static struct recorder recorder; /* a timer's thread may still use it afterwards */
	recorder.options = options;
	recorder.result = out;
	*out = (struct record_result){ .status = EXIT_FAILURE };
	if (options->pid) {
		struct attachment *attachment = attach_prepare(options, err);
		bool ran = attachment && record_into_file(&recorder, NULL, attachment, err);
		attach_free(attachment);
		return ran;
	}
	struct program program;
	bool ran = program_find(options->command[0], &program, &out->status, err) &&
		   record_into_file(&recorder, &program, NULL, err);
	program_free(&program);
	return ran;
}
