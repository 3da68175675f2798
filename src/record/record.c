#include "record/record.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "record/attach/attach.h"
#include "record/preview.h"
#include "record/self_recording.h"
#include "record/session/launch.h"

static uint64_t children_cpu_ns(void)
{
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MS +
	       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

/* An earlier trace must not pass for the result of this recording, so there is always a new one. */
static void write_why_empty(struct recorder *r)
{
	struct record_result *result = r->result;
	result->why_empty = notices_explain_silence(r);
	result->moved_to = trace_writer_move_earlier(&r->writer);
	char *text = xasprintf("no events were recorded: %s", result->why_empty);
	trace_writer_chunk(&r->writer, (struct chunk_header){ .type = CHUNK_WARNING }, text,
			   strlen(text));
	recorder_write_warnings(r);
	free(text);
}

static void sum_up(struct recorder *r)
{
	struct record_result *result = r->result;
	notices_sum_up_triggers(r);
	result->events = r->writer.events;
	result->dropped = wide_count_value(&r->writer.header.dropped);
	result->overhead_ns = r->drain.slots * r->writer.header.probe_ps / 1000;
	result->overhead_ns +=
		(uint64_t)((double)wide_count_value(&r->server.arena->capture_ticks) /
			   r->overhead.ticks_per_ns);
	result->size = r->writer.size;
	vec_each (dropped, &r->overhead.was_dropped)
		result->functions_dropped += *dropped;
	if (!result->events && !result->dropped)
		write_why_empty(r);
}

static void start_clock(struct recorder *r)
{
	struct timespec wall;
	r->writer.header.flags = r->server.ticks == monotonic_ns ? 0 : TRACE_CYCLE_COUNTER;
	clock_gettime(CLOCK_REALTIME, &wall);
	r->writer.origin = clock_pair_read(r->server.ticks, monotonic_ns);
	r->writer.header.wall_ns = (uint64_t)wall.tv_sec * 1000 * MS + (uint64_t)wall.tv_nsec;
	r->writer.header.probe_ps = clock_read_cost(r->server.ticks, monotonic_ns);
	r->started_ns = r->writer.origin.ns;
	recorder_calibrate(r);
}

static void note_options(struct recorder *r)
{
	const struct record_options *options = r->options;
	const struct control_event events[] = {
		{ .kind = CONTROL_RING, .value = options->ring_size },
		{ .kind = CONTROL_BUDGET, .value = (uint64_t)(options->budget * 1e6 + 0.5) },
		{ .kind = CONTROL_MIN_DURATION, .value = options->min_duration_ns },
		{ .kind = CONTROL_RESOLUTION, .value = options->resolution_ns },
		{ .kind = CONTROL_DELAY, .value = recorder_delay_ns(r) },
		{ .kind = CONTROL_MAX_DEPTH, .value = options->max_depth },
		{ .kind = CONTROL_ATTACH, .value = options->pid != 0 },
	};
	for (size_t i = 0; i < COUNT_OF(events); i++)
		if (events[i].value)
			control_log_add(&r->control_log, events[i]);
}

static void connect_parts(struct recorder *r)
{
	const struct record_options *options = r->options;
	struct pipeline *pipeline = &r->pipeline;
	r->objects.writer = r->processes.writer = &r->writer;
	r->control_log.objects = &r->objects;
	r->policy = (struct patch_policy){ .server = &r->server,
					   .objects = &r->objects,
					   .control_log = &r->control_log,
					   .filter = options->filter,
					   .triggers = &r->flight.triggers };
	r->overhead = (struct overhead_controller){ .budget = options->budget,
						    .policy = &r->policy,
						    .processes = &r->processes };
	r->captures.policy = &r->policy;
	vec_each (spec, &options->args)
		captures_add(&r->captures, spec);
	call_filter_init(&r->call_filter, &r->objects, options->max_depth);
	r->flight = (struct flight){ .ring_size = options->ring_size,
				     .keep = options->keep,
				     .chunker = &pipeline->chunker,
				     .control_log = &r->control_log,
				     .checkpointer = &pipeline->checkpointer,
				     .streams = &pipeline->streams,
				     .fired = notices_say_firing,
				     .context = r };
	triggers_init(&r->flight.triggers, &r->control_log);
	vec_each (trigger, &options->triggers)
		policy_add_trigger(&r->policy, trigger->glob, trigger->ns);
	r->call_filter.triggers = options->triggers.count ? &r->flight.triggers : NULL;
	chunker_init(&pipeline->chunker, &r->objects);
	checkpointer_init(&pipeline->checkpointer, &r->control_log);
	pipeline->overhead = options->budget > 0 ? &r->overhead : NULL;
	pipeline->call_filter =
		options->min_duration_ns || options->max_depth ? &r->call_filter : NULL;
	pipeline->flight = options->ring_size ? &r->flight : NULL;
	r->drain = (struct drain){ .server = &r->server,
				   .pipeline = pipeline,
				   .processes = &r->processes,
				   .control_log = &r->control_log };
	drain_init(&r->drain);
	r->server.arena->filtering = options->filter->patterns.count || pipeline->overhead;
	r->server.arena->planning = record_patches(options);
	r->server.arena->filtering |=
		options->resolution_ns && (options->triggers.count || options->args.count);
	r->server.arena->polling = pipeline->overhead || options->pid;
	r->server.arena->live = pipeline->overhead || options->pid || options->ring_size;
	start_clock(r);
	r->clock_read_ns = r->overhead.event_ns = r->writer.header.probe_ps / 1000.0;
	if (options->resolution_ns)
		r->writer.header.probe_ps /= COARSE_EVENTS_PER_CLOCK_READ;
	if (options->resolution_ns || pipeline->overhead)
		r->timer_cost = timer_cost_measure();
	note_options(r);
	activity_start(r);
}

static void free_parts(struct recorder *r)
{
	activity_free(&r->activity);
	drain_free(&r->drain);
	pipeline_free(&r->pipeline);
	flight_free(&r->flight);
	overhead_free(&r->overhead);
	captures_free(&r->captures);
	policy_free(&r->policy);
	control_log_free(&r->control_log);
	plans_free(&r->plans);
	objects_free(&r->objects);
	processes_free(&r->processes);
	map_free(&r->member_pids);
	strings_free(&r->warnings);
}

static bool start_program(struct recorder *r, const struct program *program, struct error *err)
{
	unsigned *doorbell = r->server.arena ? &r->server.arena->doorbell : NULL;
	string_vec settings = { 0 };
	struct launch launch = {
		program,  r->options->command, r->options->runtime, r->server.variable, doorbell,
		&settings
	};
	if (r->options->call_sites)
		vec_push(&settings, CALL_SITES_VARIABLE "=1");
	if (r->options->no_exact_tails)
		vec_push(&settings, EXACT_TAILS_VARIABLE "=0");
	if (r->options->paused)
		vec_push(&settings, PAUSED_VARIABLE "=1");
	bool launched = launch_program(&launch, &r->child, err);
	int cause = errno;
	vec_free(&settings);
	if (!launched) {
		r->result->status = cause == ENOENT ? 127 : 126;
		return false;
	}
	return true;
}

/* For the caller to free. */
static char *output_for(const char *pattern, const char *pid)
{
	char *path = xstrdup("");
	for (const char *mark; (mark = strstr(pattern, "%p")); pattern = mark + strlen("%p")) {
		char *before = xstrndup(pattern, (size_t)(mark - pattern));
		path = reconcat(path, path, before, pid, NULL);
		free(before);
	}
	return reconcat(path, path, pattern, NULL);
}

/* A program that is yet to be started has no pid, so its trace begins under another name. */
static bool open_trace(struct recorder *r, struct error *err)
{
	char *pid =
		r->options->pid ? xasprintf("%d", r->options->pid) : xasprintf("new-%d", getpid());
	char *path = output_for(r->options->output, pid);
	bool opened = trace_writer_open(path, &r->writer, err);
	/* The rest is room for names, and for what other threads had recorded by then. */
	r->writer.size_limit = r->options->max_size / 10 * 9;
	free(path);
	free(pid);
	return opened;
}

static void name_trace(struct recorder *r)
{
	struct error err;
	char *pid = xasprintf("%d", r->child), *path = output_for(r->options->output, pid);
	if (strcmp(path, r->writer.path) != 0 && !trace_writer_rename(&r->writer, path, &err))
		r->options->say(err.text);
	free(path);
	free(pid);
}

static bool record_program(struct recorder *r, const struct program *program, struct error *err)
{
	if (!preview_program(r, program, err) || !start_program(r, program, err))
		return false;
	name_trace(r);
	plans_check_program(r);
	recorder_run(r);
	recorder_finish(r, NULL);
	sum_up(r);
	return true;
}

static bool record_process(struct recorder *r, struct attachment *attachment, struct error *err)
{
	launch_watch_signals(&r->server.arena->doorbell);
	if (!attach_begin(r, attachment, err))
		return false;
	r->started_ns = monotonic_ns();
	if (!r->options->duration_ns)
		r->options->say(
			"attached; Ctrl-C ends the recording and leaves the process running");
	recorder_run(r);
	recorder_finish(r, attachment);
	sum_up(r);
	r->result->status = EXIT_SUCCESS;
	return true;
}

static void wait_for_program(struct recorder *r)
{
	int status;
	if (waitpid(r->child, &status, 0) > 0)
		r->result->status = launch_status_for_shell(status);
}

static bool let_it_record_itself(struct recorder *r, const struct program *program,
				 struct error *err)
{
	r->result->status = EXIT_FAILURE;
	if (record_patches(r->options))
		return fail(err, ERROR_OS, "cannot patch %s: it is statically linked",
			    program->path);
	if (!self_recording_prepare(r->options, program, err) || !start_program(r, program, err))
		return false;
	wait_for_program(r);
	r->result->recorded_itself = true;
	return true;
}

static bool record_into_file(struct recorder *r, const struct program *program,
			     struct attachment *attachment, struct error *err)
{
	uint64_t buffer_size = r->options->buffer_size ? r->options->buffer_size : UINT64_MAX;
	r->program = program;
	r->result->status = EXIT_FAILURE;
	if (!open_trace(r, err))
		return false;
	bool ran = server_create(buffer_size, &r->server, err) &&
		   (!r->options->args.count || server_add_captures(&r->server, err));
	if (ran) {
		connect_parts(r);
		ran = (!r->options->resolution_ns ||
		       ticker_start(&r->ticker, &r->server, r->options->resolution_ns,
				    (struct tick_policy){ .timer_cost = r->timer_cost,
							  .clock_read_ns = r->clock_read_ns },
				    err)) &&
		      (attachment ? record_process(r, attachment, err)
				  : record_program(r, program, err));
		ticker_stop(&r->ticker, &r->control_log);
		free_parts(r);
	}
	r->result->path = xstrdup(r->writer.path);
	trace_writer_close(&r->writer);
	r->result->write_errno = (int)r->writer.header.write_errno;
	if (ran && r->child) {
		r->options->say("the recording is over and its trace is whole; waiting for the "
				"program to end");
		wait_for_program(r);
	}
	if (program)
		r->result->cpu_ns = children_cpu_ns();
	return ran;
}

bool record_run(const struct record_options *options, struct record_result *out, struct error *err)
{
	static struct recorder recorder; /* a timer's thread may still use it afterwards */
	launch_remember_signals();
	recorder.options = options;
	recorder.result = out;
	*out = (struct record_result){ .status = EXIT_FAILURE };
	if (options->pid) {
		struct timespec delay = { (time_t)(options->delay_ns / (1000 * MS)),
					  (long)(options->delay_ns % (1000 * MS)) };
		nanosleep(&delay, NULL);
		struct attachment *attachment = attach_prepare(options, err);
		bool ran = attachment && record_into_file(&recorder, NULL, attachment, err);
		attach_free(attachment);
		return ran;
	}
	struct program program;
	bool ran = program_find(options->command[0], &program, &out->status, err) &&
		   (program.records_itself ? let_it_record_itself(&recorder, &program, err)
					   : record_into_file(&recorder, &program, NULL, err));
	program_free(&program);
	return ran;
}
