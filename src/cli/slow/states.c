/* Prints what a slow call's thread was doing: its states, its waits and its samples. */
#include "base/escape.h"
#include "cli/slow/slow.h"

/* A wait is shown if it has this part of the call's time. */
enum { WAIT_DIVISOR = 10 };
enum { WAITS_SHOWN = 3, HOLDER_CALLS_SHOWN = 4, FEWEST_SAMPLES = 3, MARGIN = 12 };

static const char *const wait_kinds[WAIT_KINDS] = {
	[WAIT_SYSCALL] = "syscall", [WAIT_FAULT] = "fault", [WAIT_FUTEX] = "futex",
	[WAIT_LOCK] = "lock",       [WAIT_MUTEX] = "mutex", [WAIT_RWLOCK] = "rwlock",
	[WAIT_JOIN] = "join",
};

static char *describe(const struct call_wait *sum)
{
	return sum->in_tracer ? xstrdup("in the tracer, as when the recorder falls behind")
			      : wait_describe(sum->wait);
}

static const char *holder_name(const struct slow_calls *slow, const struct call_wait *sum)
{
	const struct trace *trace = reader_thread(&slow->reader, sum->thread).trace;
	return sum->wait->holder == NO_HOLDER ? "" : trace->threads.items[sum->wait->holder].name;
}

static void print_thread(uint32_t tid, const char *name)
{
	printf("%*sThread %u%s", MARGIN, "", tid, *name ? " (" : "");
	escape_print(stdout, name);
	fputs(*name ? ")" : "", stdout);
}

static void print_bare_name(const char *name)
{
	char *bare = name_without_parameters(name);
	terminal_print_name(bare, terminal_width() / 2);
	free(bare);
}

static void print_holders_state(const struct call_wait *sum)
{
	const uint64_t *times = sum->holder_times.ns, half = window_length(sum->longest) / 2;
	if (times[STATE_BLOCKED] > half) {
		char *what = sum->holder_wait ? wait_describe(sum->holder_wait) : NULL;
		print_line("%*sThat thread was itself blocked for %s%s%s", MARGIN, "",
			   units_time(times[STATE_BLOCKED]).text, what ? ", " : "",
			   what ? what : "");
		free(what);
	} else if (times[STATE_PREEMPTED] > half) {
		printf("%*sThat thread was itself waiting for a CPU for %s\n", MARGIN, "",
		       units_time(times[STATE_PREEMPTED]).text);
	}
}

static void print_holder(const struct slow_calls *slow, const struct call_wait *sum)
{
	const string_vec *stack = &sum->holder_stack;
	size_t first = stack->count - MIN(stack->count, HOLDER_CALLS_SHOWN);
	print_thread(sum->wait->holder_tid, holder_name(slow, sum));
	fputs(sum->wait->kind == WAIT_JOIN ? " had yet to end" : " held it", stdout);
	for (size_t i = first; i < stack->count; i++) {
		fputs(i > first ? " > " : first ? ", in ... > " : ", in ", stdout);
		print_bare_name(stack->items[i]);
	}
	putchar('\n');
	print_holders_state(sum);
}

static void print_wait(const struct slow_calls *slow, const struct call_wait *sum,
		       const char *label)
{
	char *what = describe(sum);
	printf("  %-9s %sblocked for %s ", label, terminal_style(STYLE_NOTICE),
	       units_time(sum->ns).text);
	if (sum->wait || sum->in_tracer)
		escape_print(stdout, what);
	fputs(terminal_style(STYLE_PLAIN), stdout);
	if (sum->count > 1)
		printf("%s(%s waits)", sum->wait || sum->in_tracer ? " " : "",
		       units_count(sum->count).text);
	fputs(sum->wait || sum->in_tracer || sum->count > 1 ? ", in " : "in ", stdout);
	print_bare_name(slow_name(slow, sum->function));
	putchar('\n');
	free(what);
	if (sum->wait && sum->wait->holder_tid)
		print_holder(slow, sum);
	vec_each (call, &sum->finished) {
		print_thread(call->tid, call->thread_name);
		fputs(" finished ", stdout);
		print_bare_name(call->function);
		if (call->end <= sum->longest.to)
			printf(" %s before it woke\n",
			       units_time(sum->longest.to - call->end).text);
		else
			puts(" as it woke");
	}
}

/* Those of the function that is the cause come first, since others may be usual. */
static void print_waits(const struct slow_calls *slow, const struct explanation *explanation,
			const char *label)
{
	const struct collected_call *collected = explanation->collected;
	const struct call_wait *first = explanation_main_wait(explanation);
	size_t shown = 1;
	print_wait(slow, first, label);
	vec_each (sum, &collected->waits)
		if (sum != first && sum->ns >= collected->call.duration / WAIT_DIVISOR &&
		    shown++ < WAITS_SHOWN)
			print_wait(slow, sum, "");
}

static void print_preemption(const struct explanation *explanation, const char *label)
{
	printf("  %-9s %spreempted for %s%s: it could run, but had no CPU\n", label,
	       terminal_style(STYLE_NOTICE),
	       units_time(explanation->times.ns[STATE_PREEMPTED]).text,
	       terminal_style(STYLE_PLAIN));
}

void slow_print_state_cause(const struct slow_calls *slow, const struct explanation *explanation)
{
	if (explanation->state == STATE_BLOCKED) {
		print_waits(slow, explanation, "Cause:");
	} else if (explanation->state == STATE_PREEMPTED) {
		print_preemption(explanation, "Cause:");
	} else {
		printf("  Cause:    unknown: the thread's state was not recorded for %s, in ",
		       units_time(explanation->times.ns[STATE_UNKNOWN]).text);
		terminal_print_name(slow_name(slow, explanation->cause.function), terminal_width());
		putchar('\n');
	}
}

void slow_print_states(const struct slow_calls *slow, const struct explanation *explanation)
{
	static const char *const words[RUN_STATES] = { "running", "blocked", "preempted",
						       "unknown" };
	const struct sample_counts *samples = &explanation->collected->samples;
	const char *separator = "  Time:     ";
	if (!explanation->has_states)
		return;
	if (explanation_has_second_cause(explanation, STATE_BLOCKED) ||
	    (explanation->state == STATE_BLOCKED &&
	     catalog_is_unassigned(&slow->reader.catalog, explanation->cause.function)))
		print_waits(slow, explanation, "Also:");
	if (explanation_has_second_cause(explanation, STATE_PREEMPTED))
		print_preemption(explanation, "Also:");
	if (explanation_has_second_cause(explanation, STATE_RUNNING)) {
		printf("  Also:     it ran for %s more than a typical call, in ",
		       units_time(explanation->extras.ns[STATE_RUNNING]).text);
		print_bare_name(slow_name(slow, explanation->worker));
		putchar('\n');
	}
	for (size_t state = 0; state < RUN_STATES; state++) {
		if (state != STATE_RUNNING && !explanation->times.ns[state])
			continue;
		printf("%s%s %s", separator, units_time(explanation->times.ns[state]).text,
		       words[state]);
		separator = ", ";
	}
	putchar('\n');
	const struct catalog *catalog = &slow->reader.catalog;
	uint32_t function = explanation->cause.function;
	sample_share_vec shares =
		sample_shares(samples, explanation->times.ns[STATE_RUNNING], &slow->reader);
	if ((samples->count >= FEWEST_SAMPLES ||
	     (shares.count && shares.items->place == NO_PLACE)) &&
	    sample_shares_add_detail(&shares, catalog, function)) {
		printf("  Samples:  %s while it ran\n", units_count(samples->count).text);
		spent_print_samples(&shares, catalog, function, MARGIN);
	}
	vec_free(&shares);
}

char *slow_state_summary(const struct slow_calls *slow, const struct explanation *explanation)
{
	if (explanation->state == STATE_PREEMPTED &&
	    explanation_has_second_cause(explanation, STATE_RUNNING))
		return concat("(preempted) and ", slow_name(slow, explanation->worker), NULL);
	if (explanation->state != STATE_BLOCKED)
		return xstrdup(explanation->state == STATE_PREEMPTED
				       ? "(preempted)"
				       : "(unknown: its state was not recorded)");
	const struct call_wait *sum = explanation_main_wait(explanation);
	const struct wait *wait = sum->wait;
	char *name = name_without_parameters(slow_name(slow, sum->function));
	const char *on = sum->in_tracer               ? "tracer"
			 : !wait                      ? NULL
			 : wait->kind == WAIT_SYSCALL ? wait->syscall
						      : wait_kinds[wait->kind];
	char *text = concat(name, " (blocked", on ? ": " : "", on ? on : "", ")", NULL);
	free(name);
	return text;
}

static void print_holder_json(struct json *json, const struct slow_calls *slow,
			      const struct call_wait *sum)
{
	if (!sum->wait || !sum->wait->holder_tid) {
		json_null(json, "holder");
		return;
	}
	json_object(json, "holder");
	json_uint(json, "thread", sum->wait->holder_tid);
	json_string(json, "thread_name", holder_name(slow, sum));
	json_strings(json, "stack", &sum->holder_stack);
	spent_print_json(json, sum->wait->holder == NO_HOLDER ? NULL : &sum->holder_times);
	json_string(json, "syscall", sum->holder_wait ? sum->holder_wait->syscall : NULL);
	json_end(json);
}

static void print_wait_json(struct json *json, const struct slow_calls *slow,
			    const struct call_wait *sum)
{
	const struct wait *wait = sum->wait;
	json_line(json);
	json_object(json, NULL);
	json_uint(json, "ns", sum->ns);
	json_uint(json, "count", sum->count);
	json_string(json, "function", slow_name(slow, sum->function));
	json_string(json, "kind", sum->in_tracer ? "tracer" : wait ? wait_kinds[wait->kind] : NULL);
	json_string(json, "syscall", wait && *wait->syscall ? wait->syscall : NULL);
	json_string(json, "file", wait && *wait->file ? wait->file : NULL);
	json_uint(json, "start_ns", sum->longest.from);
	json_uint(json, "longest_ns", window_length(sum->longest));
	print_holder_json(json, slow, sum);
	json_array(json, "finished");
	vec_each (call, &sum->finished) {
		json_object(json, NULL);
		json_string(json, "name", call->function);
		json_uint(json, "thread", call->tid);
		json_string(json, "thread_name", call->thread_name);
		json_uint(json, "end_ns", call->end);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

void slow_print_states_json(struct json *json, const struct slow_calls *slow,
			    const struct explanation *explanation)
{
	const struct collected_call *collected = explanation->collected;
	spent_print_json(json, explanation->has_states ? &explanation->times : NULL);
	json_array(json, "waits");
	vec_each (sum, &collected->waits)
		print_wait_json(json, slow, sum);
	json_end(json);
	sample_share_vec shares = sample_shares(
		&collected->samples, explanation->times.ns[STATE_RUNNING], &slow->reader);
	spent_print_samples_json(json, &shares, &slow->reader.catalog);
	vec_free(&shares);
}
