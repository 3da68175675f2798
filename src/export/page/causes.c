/* The page's explanations of slow calls, as `fluoro slow` has them. viewer/text/causes.js gives the
 * meaning of each member, and puts them into words. */
#include <inttypes.h>

#include "base/escape.h"
#include "export/page/page.h"

enum { BLAMES_KEPT = 6, WAITS_KEPT = 3, MARKS_KEPT = 8, MARK_TEXT_LIMIT = 300, HOLDER_CALLS = 4 };
/* A blame or a wait is kept if it has this part of the extra time, or of the call's time. */
enum { BLAME_DIVISOR = 50, WAIT_DIVISOR = 10 };

static void write_blame(struct json *json, const char *key, const struct blame *blame)
{
	uint64_t fields[] = { blame->function, blame->extra,  blame->time, blame->typical_time,
			      blame->calls,    blame->reason, blame->state };
	json_array(json, key);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		json_uint(json, NULL, fields[i]);
	json_real(json, NULL, blame->typical_calls, 2);
	json_end(json);
}

static void write_blames(struct json *json, const struct explanation *explanation)
{
	json_array(json, "blames");
	for (size_t i = 0; i < MIN(explanation->blames.count, BLAMES_KEPT); i++)
		if (!i || explanation->blames.items[i].extra >= explanation->extra / BLAME_DIVISOR)
			write_blame(json, NULL, &explanation->blames.items[i]);
	json_end(json);
}

static void write_wait_text(struct json *json, const char *key, const struct wait *wait)
{
	char *text = wait ? wait_describe(wait) : NULL;
	json_string(json, key, text ? text : "");
	free(text);
}

static void write_holder(struct json *json, const struct call_wait *sum)
{
	const string_vec *stack = &sum->holder_stack;
	json_object(json, "holder");
	json_uint(json, "tid", sum->wait->holder_tid);
	json_bool(json, "joined", sum->wait->kind == WAIT_JOIN);
	json_array(json, "stack");
	for (size_t i = stack->count - MIN(stack->count, HOLDER_CALLS); i < stack->count; i++)
		json_string(json, NULL, stack->items[i]);
	json_end(json);
	json_uint_array(json, "times", sum->holder_times.ns, RUN_STATES);
	write_wait_text(json, "on", sum->holder_wait);
	json_end(json);
}

static void write_wait(struct json *json, const struct call_wait *sum)
{
	json_object(json, NULL);
	json_uint(json, "function", sum->function);
	json_uint(json, "ns", sum->ns);
	json_uint(json, "count", sum->count);
	json_uint(json, "longest", window_length(sum->longest));
	if (sum->in_tracer)
		json_string(json, "on", "in the tracer");
	else
		write_wait_text(json, "on", sum->wait);
	if (sum->wait && sum->wait->holder_tid)
		write_holder(json, sum);
	json_array(json, "finished");
	vec_each (call, &sum->finished) {
		json_array(json, NULL);
		json_uint(json, NULL, call->tid);
		json_string(json, NULL, call->function);
		json_uint(json, NULL, sum->longest.to - MIN(call->end, sum->longest.to));
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

static void write_states(struct json *json, const struct explanation *explanation,
			 const struct reader *reader)
{
	const struct collected_call *collected = explanation->collected;
	json_uint(json, "state", explanation->state);
	json_uint_array(json, "times", explanation->times.ns, RUN_STATES);
	json_array(json, "also");
	for (enum run_state state = 0; state < STATE_UNKNOWN; state++) {
		uint64_t fields[] = { state, explanation->extras.ns[state], explanation->worker };
		if (explanation_has_second_cause(explanation, state))
			json_uint_array(json, NULL, fields, COUNT_OF(fields));
	}
	json_end(json);
	json_array(json, "waits");
	const struct call_wait *first =
		collected->waits.count ? explanation_main_wait(explanation) : NULL;
	size_t count = 1;
	if (first)
		write_wait(json, first);
	vec_each (sum, &collected->waits)
		if (sum != first && sum->ns >= collected->call.duration / WAIT_DIVISOR &&
		    count++ < WAITS_KEPT)
			write_wait(json, sum);
	json_end(json);
	if (!collected->samples.count)
		return;
	json_array(json, "samples");
	page_write_shares(json, reader, explanation->cause.function, &collected->samples,
			  explanation->times.ns[STATE_RUNNING]);
	json_end(json);
}

static void write_marks(struct json *json, const char *key, const mark_vec *marks)
{
	size_t count = 0;
	json_array(json, key);
	vec_each (mark, marks) {
		if (mark->kind == MARK_SPAN_END || count++ >= MARKS_KEPT)
			continue;
		size_t size = MIN(mark->size, MARK_TEXT_LIMIT);
		char *text = escape_bytes(mark->bytes, size, ""), value[NUMBER_SIZE_LIMIT + 2] = "";
		if (mark->kind != MARK_CUSTOM)
			snprintf(value, sizeof value, " %" PRIu64, mark->value);
		text = reconcat(text, text, size < MAX(mark->size, mark->full_size) ? "..." : "",
				value, NULL);
		json_array(json, NULL);
		json_string(json, NULL, text);
		json_uint(json, NULL, mark->time);
		json_bool(json, NULL, mark->kind == MARK_SPAN_BEGIN);
		json_end(json);
		free(text);
	}
	json_end(json);
}

static void write_explanation(struct json *json, const struct explanation *explanation,
			      const struct reader *reader)
{
	static const char *const verdicts[] = {
		[VERDICT_TYPICAL] = "typical",      [VERDICT_FUNCTION] = "function",
		[VERDICT_STATE] = "state",          [VERDICT_SPREAD] = "spread",
		[VERDICT_LEFT_RING] = "left ring",  [VERDICT_TOO_COARSE] = "too coarse",
		[VERDICT_UNASSIGNED] = "unassigned"
	};
	const struct collected_call *collected = explanation->collected;
	json_object(json, NULL);
	json_string(json, "verdict", verdicts[explanation_verdict(explanation, &reader->catalog)]);
	json_bool(json, "compared", explanation->compared);
	json_uint(json, "typical", explanation->typical);
	json_uint(json, "extra", explanation->extra);
	if (collected->call.missing)
		json_uint(json, "missing", collected->call.missing);
	if (collected->call.uncertain)
		json_uint(json, "uncertain", collected->call.uncertain);
	if (collected->has_argument) {
		char *text = xasprintf("%" PRIu64, collected->argument);
		json_string(json, "argument", text);
		free(text);
	}
	write_blame(json, "cause", &explanation->cause);
	write_blames(json, explanation);
	if (explanation->has_states)
		write_states(json, explanation, reader);
	if (collected->context.count + collected->marks.count) {
		write_marks(json, "context", &collected->context);
		write_marks(json, "marks", &collected->marks);
	}
	json_end(json);
}

void page_write_causes(struct json *json, const struct overview *overview,
		       const struct reader *reader)
{
	explanation_vec explanations = explanations_make(&overview->collector, reader);
	struct map by_place = { 0 };
	/* No thread has 2^44 calls, and there are at most 2^20 threads in a trace. */
	enum { THREAD_SHIFT = 44 };
	vec_each (explanation, &explanations) {
		const struct pick *pick = &explanation->collected->pick;
		map_put(&by_place, ((uint64_t)pick->thread << THREAD_SHIFT) + pick->ordinal,
			(uintptr_t)explanation);
	}
	json_array(json, "explanations");
	vec_each (call, &overview->notable_calls) {
		const struct explanation *explanation = map_get_pointer(
			&by_place, ((uint64_t)call->thread << THREAD_SHIFT) + call->thread_ordinal);
		if (call->found && explanation)
			write_explanation(json, explanation, reader);
		else if (call->found)
			json_null(json, NULL);
	}
	json_end(json);
	map_free(&by_place);
	explanations_free(&explanations);
}
