#include "record/record.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "base/units.h"
#include "record/drain.h"
#include "record/launch.h"

#define MS UINT64_C(1000000)

/* How often everything written so far goes into the trace. */
#define FLUSH_NS (250 * MS)
#define BUSY_POLL_NS (1 * MS)
#define IDLE_POLL_NS (50 * MS)
/* How long an untraced process that outlives the program gets to start a traced one. */
#define STRAGGLER_NS (500 * MS)

enum { WARNING_LIMIT = 100 };

struct recorder {
	const struct record_options *options;
	struct record_result *result;
	struct host host;
	struct writer writer;
	struct objects objects;
	struct processes processes;
	struct drain drain;
	string_vec warnings;
	pid_t child; /* 0 once it has ended */
	bool has_descendants, said_waiting;
	uint64_t last_traced_ns, dropped;
};

static void warn(struct recorder *r, const char *message)
{
	vec_each (earlier, &r->warnings)
		if (!strcmp(*earlier, message))
			return;
	if (r->warnings.count == WARNING_LIMIT)
		return;
	vec_push(&r->warnings, xstrdup(message));
	r->options->say(message);
	if (r->writer.started)
		writer_chunk(&r->writer, (struct chunk_header){ .type = CHUNK_WARNING }, message,
			     strlen(message));
}

static void warn_about(struct recorder *r, const char *what, const char *path, const char *reason)
{
	char *message = xasprintf("%s %s: %s", what, path, reason);
	warn(r, message);
	free(message);
}

static void answer(struct recorder *r, struct arena_request *shared, uint32_t state)
{
	struct arena_request request = *shared;
	struct error err;
	request.text[sizeof request.text - 1] = '\0';
	if (request.kind != REQUEST_OBJECT) {
		warn(r, request.text);
	} else {
		host_beat_by_timer(&r->host,
				   true); /* a large binary's symbols take seconds to read */
		shared->answer = objects_admit(&r->objects, &request, &err);
		host_beat_by_timer(&r->host, false);
		if (!shared->answer)
			warn_about(r, "not tracing", request.text, err.text);
		if (state == REQUEST_ASKED &&
		    compare_swap(&shared->state, REQUEST_ASKED, REQUEST_ANSWERED)) {
			host_wake(&shared->state);
			return;
		}
		warn_about(r, "not tracing", request.text,
			   "the recorder was stopped when it was loaded");
	}
	store_release(&shared->state, REQUEST_FREE);
}

static void answer_requests(struct recorder *r)
{
	for (size_t i = 0; i < ARENA_REQUEST_COUNT; i++) {
		uint32_t state = load_acquire(&r->host.arena->requests[i].state);
		if (state == REQUEST_ASKED || state == REQUEST_GIVEN_UP)
			answer(r, &r->host.arena->requests[i], state);
	}
}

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
			r->result->status =
				WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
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

static void record_until_done(struct recorder *r)
{
	struct arena *arena = r->host.arena;
	uint64_t next_flush = monotonic_ns() + FLUSH_NS;
	for (;;) {
		uint32_t rung = load_acquire(&arena->doorbell);
		host_beat(&r->host);
		reap_children(r);
		r->writer.latest = clock_pair_read(r->host.ticks, monotonic_ns);
		answer_requests(r);
		survey(r);
		uint64_t now = monotonic_ns(), events = r->writer.events;
		if (!should_go_on(r, now))
			return;
		bool flush = now >= next_flush;
		if (flush)
			processes_prune(&r->processes);
		bool busy = drain_blocks(&r->drain, flush ? DRAIN_RECENT : DRAIN_FULL_CHUNKS);
		if (flush) {
			update_header(r);
			next_flush = monotonic_ns() + FLUSH_NS;
		}
		store_release(&arena->dozing, !busy);
		if (r->writer.events == events)
			host_sleep(&r->host, rung, busy ? BUSY_POLL_NS : IDLE_POLL_NS);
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
	if (!r->writer.started)
		return program_explain_silence(program);
	if (r->writer.header.skipped)
		return xstrdup("none of the functions that the filter kept ran");
	uint64_t count = objects_function_count(&r->objects);
	return xasprintf(
		"none of the %s function%s with sleds ran; plain clang gives sleds only to "
		"large functions, and 'fluoro cc' to all",
		units_count(count).text, plural(count));
}

static void finish(struct recorder *r, const struct program *program)
{
	struct record_result *result = r->result;
	answer_requests(r);
	store_release(&r->host.arena->finished, 1);
	fetch_add(&r->host.arena->orders.count, 1);
	survey(r);
	if (r->writer.started) {
		string_vec complaints = filter_complaints(r->options->filter);
		vec_each (complaint, &complaints)
			warn(r, *complaint);
		strings_free(&complaints);
		drain_blocks(&r->drain, DRAIN_LAST);
		processes_finish(&r->processes, r->host.ticks());
		const char *unexplained = objects_finish(&r->objects);
		if (unexplained)
			warn_about(r, "cannot explain the call sites of", unexplained,
				   "it has no debug information (build with -g)");
		update_header(r);
	}
	result->written = r->writer.started;
	result->events = r->writer.events;
	result->dropped = wide_count_value(&r->writer.header.dropped);
	result->size = r->writer.size;
	result->overhead_ns = result->events * r->writer.header.probe_ps / 1000;
	result->cpu_ns = children_cpu_ns();
	if (!result->events && !result->dropped)
		result->why_empty = explain_silence(r, program);
}

static void start_clock(struct recorder *r)
{
	struct timespec wall;
	clock_gettime(CLOCK_REALTIME, &wall);
	r->writer.origin = r->writer.latest = clock_pair_read(r->host.ticks, monotonic_ns);
	r->writer.header.wall_ns = (uint64_t)wall.tv_sec * 1000 * MS + (uint64_t)wall.tv_nsec;
	r->writer.header.flags = r->host.ticks == monotonic_ns ? 0 : TRACE_CYCLE_COUNTER;
	r->writer.header.probe_ps = clock_read_cost(r->host.ticks, monotonic_ns);
}

static bool record_program(struct recorder *r, const struct program *program, struct error *err)
{
	if (!host_create(r->options->buffer_size, &r->host, err))
		return false;
	start_clock(r);
	r->host.arena->filtering = r->options->filter->patterns.count != 0;
	r->objects.filter = r->options->filter;
	r->objects.skipped = r->host.arena->skipped;
	struct launch launch = { program, r->options->command, r->options->runtime,
				 r->host.variable, &r->host.arena->doorbell };
	if (r->options->call_sites)
		setenv(CALL_SITES_VARIABLE, "1", true);
	if (r->options->exact_tails)
		setenv(EXACT_TAILS_VARIABLE, "1", true);
	if (!launch_program(&launch, &r->child, err)) {
		r->result->status = errno == ENOENT ? 127 : 126;
		return false;
	}
	r->objects.writer = r->processes.writer = &r->writer;
	r->drain = (struct drain){ .host = &r->host,
				   .writer = &r->writer,
				   .objects = &r->objects,
				   .processes = &r->processes };
	drain_init(&r->drain);
	record_until_done(r);
	finish(r, program);
	drain_free(&r->drain);
	objects_free(&r->objects);
	processes_free(&r->processes);
	strings_free(&r->warnings);
	return true;
}

bool record_run(const struct record_options *options, struct record_result *out, struct error *err)
{
	struct recorder recorder = { .options = options, .result = out };
	struct program program;
	*out = (struct record_result){ 0 };
	bool ran = program_find(options->command[0], &program, &out->status, err);
	if (ran) {
		out->status = EXIT_FAILURE;
		ran = writer_open(options->output, &recorder.writer, err);
	}
	if (ran) {
		ran = record_program(&recorder, &program, err);
		writer_close(&recorder.writer);
		out->write_errno = (int)recorder.writer.header.write_errno;
	}
	program_free(&program);
	return ran;
}
