#include "cli/choice.h"

#include <fnmatch.h>

#include "base/units.h"
#include "compat/xray/formats/log.h"
#include "compat/xray/formats/rules.h"

static const char *const criterion_names[CRITERION_KINDS] = { "thread", "pid", "function" };

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static bool take_flag(const struct args *args, const struct given_flag *given,
		      struct choice *choice, struct error *err)
{
	const char *name = args->command->flags[given->flag].name;
	for (enum criterion_kind kind = 0; kind < CRITERION_KINDS; kind++) {
		if (strcmp(name, criterion_names[kind]) != 0)
			continue;
		if (kind == CRITERION_PID && !is_number(given->value))
			return fail(err, ERROR_USAGE, "--pid takes a process id, not '%s'",
				    given->value);
		vec_push(&choice->criteria,
			 (struct criterion){ .kind = kind, .text = given->value });
		choice->has[kind] = true;
	}
	choice->compensate |= !strcmp(name, "compensate");
	uint64_t *time = !strcmp(name, "from")           ? &choice->from
			 : !strcmp(name, "to")           ? &choice->to
			 : !strcmp(name, "min-duration") ? &choice->min_duration
							 : NULL;
	return !time || args_duration(args, given->flag, time, err);
}

bool choice_parse(const struct args *args, struct choice *choice, struct error *err)
{
	choice->to = UINT64_MAX;
	vec_each (given, &args->given)
		if (!take_flag(args, given, choice, err))
			return false;
	return choice->from < choice->to ||
	       fail(err, ERROR_USAGE, "--to must be later than --from");
}

static bool wants_thread(struct selection *selection, uint32_t thread)
{
	const struct choice *choice = (struct choice *)selection;
	return thread < choice->threads.count && choice->threads.items[thread];
}

static bool function_fits(struct choice *choice, uint32_t function)
{
	const struct catalog *catalog = choice->trace->catalog;
	const char *name = catalog_name(catalog, catalog_code_of(catalog, function));
	bool any = false;
	vec_each (criterion, &choice->criteria) {
		if (criterion->kind != CRITERION_FUNCTION)
			continue;
		bool fits = name_fit(criterion->text, name) != FIT_NONE;
		criterion->matched |= fits;
		any |= fits;
		if (!criterion->matched)
			suggestions_consider_function(&criterion->suggestions, criterion->text,
						      name);
	}
	return any;
}

static bool wants_function(struct selection *selection, uint32_t function)
{
	struct choice *choice = (struct choice *)selection;
	vec_extend(&choice->functions, (size_t)function + 1);
	if (!choice->functions.items[function])
		choice->functions.items[function] = 1 + function_fits(choice, function);
	return choice->functions.items[function] > 1;
}

static bool thread_fits(struct choice *choice, const struct trace *trace,
			const struct trace_thread *thread)
{
	bool fits[CRITERION_KINDS] = { !choice->has[CRITERION_THREAD],
				       !choice->has[CRITERION_PID] };
	vec_each (criterion, &choice->criteria) {
		if (criterion->kind == CRITERION_FUNCTION)
			continue;
		uint32_t id = criterion->kind == CRITERION_PID
				      ? trace->processes.items[thread->process].pid
				      : thread->tid;
		bool matches = is_number(criterion->text)
				       ? strtoull(criterion->text, NULL, 10) == id
				       : !fnmatch(criterion->text, thread->name, 0);
		criterion->matched |= matches;
		fits[criterion->kind] |= matches;
	}
	return fits[CRITERION_THREAD] && fits[CRITERION_PID];
}

/* A thread's last name shows only at its end, and an XRay log's threads as it is read. */
static bool choose_threads(struct choice *choice, struct trace *trace, struct error *err)
{
	struct catalog catalog = { 0 };
	struct replay replay = { 0 };
	bool needs_reading = trace->foreign_format, read = true;
	vec_each (criterion, &choice->criteria)
		needs_reading |= criterion->kind == CRITERION_THREAD && !is_number(criterion->text);
	if (needs_reading) {
		trace = xray_open_any(trace->path, &catalog, NULL, err);
		read = trace && xray_replay_any(trace, &muted_sink, &replay, err);
	}
	choice->threads.count = 0;
	for (size_t i = 0; read && i < trace->threads.count; i++)
		vec_push(&choice->threads, thread_fits(choice, trace, &trace->threads.items[i]));
	vec_each (wanted, &choice->threads)
		choice->thread_count += *wanted;
	if (needs_reading && trace)
		trace_close(trace);
	vec_free(&replay.open_stacks);
	catalog_free(&catalog);
	return read;
}

static void check_window(const struct choice *choice, struct trace *trace,
			 const struct replay *replay)
{
	uint64_t end = trace_end(trace);
	if (choice->from > end)
		trace_warn(trace, "--from is past the end of the trace, at %s",
			   units_time(end).text);
	if (replay->from || replay->to)
		trace->events_read = replay->events_seen;
}

bool choice_replay(struct choice *choice, struct trace *trace, struct sink *sink,
		   struct replay *replay, struct error *err)
{
	bool by_thread = choice->has[CRITERION_THREAD] || choice->has[CRITERION_PID];
	choice->trace = trace;
	choice->selection = (struct selection){
		.inner = sink,
		/* The recorder keeps some calls that it cannot be sure of. */
		.min_duration = MAX(choice->min_duration, trace->options.min_duration),
		.max_depth = trace->options.max_depth,
		.wants_thread = by_thread ? wants_thread : NULL,
		.wants_function = choice->has[CRITERION_FUNCTION] ? wants_function : NULL,
	};
	replay->from = choice->from;
	replay->to = choice->to == UINT64_MAX ? 0 : choice->to;
	replay->compensate = choice->compensate;
	if (trace->sums_only &&
	    (choice->criteria.count || choice->min_duration || replay->from || replay->to))
		return fail(err, ERROR_USAGE,
			    "%s is a profile: it holds sums, and no calls to select from",
			    trace->path);
	if (choice->compensate && !trace->probe_ps)
		trace_warn(trace,
			   "nothing was compensated: the trace does not say what an event cost");
	bool read = (!by_thread || choose_threads(choice, trace, err)) &&
		    xray_replay_any(trace, selection_init(&choice->selection), replay, err);
	selection_free(&choice->selection);
	/* One that ran only inside another chosen function has not been looked at. */
	for (uint32_t i = 0; choice->has[CRITERION_FUNCTION] && i < trace->catalog->functions.count;
	     i++)
		wants_function(&choice->selection, i);
	check_window(choice, trace, replay);
	return read;
}

void choice_complain(const struct choice *choice, string_vec *warnings)
{
	vec_each (criterion, &choice->criteria)
		if (!criterion->matched)
			vec_push(
				warnings,
				suggestions_append(
					&criterion->suggestions,
					xasprintf("--%s '%s' matches nothing that ran%s",
						  criterion_names[criterion->kind], criterion->text,
						  criterion->kind == CRITERION_FUNCTION
							  ? ""
							  : "; 'fluoro info' lists what did")));
}

void choice_free(struct choice *choice)
{
	vec_each (criterion, &choice->criteria)
		suggestions_free(&criterion->suggestions);
	vec_free(&choice->criteria);
	vec_free(&choice->threads);
	vec_free(&choice->functions);
}
