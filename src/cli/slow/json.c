/* Prints `fluoro slow NAME --format json`. */
#include "cli/slow/slow.h"

static const char *const reasons[] = { [REASON_LONGER] = "longer",
				       [REASON_MORE_OFTEN] = "more_often",
				       [REASON_BOTH] = "both",
				       [REASON_NEW] = "new",
				       [REASON_UNKNOWN] = "unknown" };

struct slow_json {
	struct json *json;
	const struct slow_calls *slow;
	uint64_t least; /* the time that a branch of the current call needs to be shown */
};

/* Opens an object whose first member is a function's name. */
static struct json *begin_named(const struct slow_json *out, const char *key, uint32_t function)
{
	json_object(out->json, key);
	json_string(out->json, "name", slow_name(out->slow, function));
	return out->json;
}

static void print_match(const struct slow_json *out, struct matched_function *match)
{
	struct histogram *durations = &match->durations;
	uint64_t resolution = catalog_resolution(&out->slow->reader.catalog, match->function);
	struct json *json = begin_named(out, NULL, match->function);
	json_uint(json, "calls", durations->count);
	json_uint(json, "nested_calls", match->nested);
	json_uint(json, "partial_calls", match->partial);
	json_duration(json, "min_ns", durations->min, resolution);
	json_duration(json, "p50_ns", histogram_percentile(durations, 50), resolution);
	json_duration(json, "p90_ns", histogram_percentile(durations, 90), resolution);
	json_duration(json, "p99_ns", histogram_percentile(durations, 99), resolution);
	json_duration(json, "max_ns", durations->max, resolution);
	json_array(json, "histogram");
	struct histogram_band bands[HISTOGRAM_BAND_LIMIT];
	for (size_t i = 0, count = histogram_bands(durations, resolution, bands); i < count; i++) {
		json_object(json, NULL);
		json_uint(json, "from_ns", bands[i].from);
		json_uint(json, "to_ns", bands[i].to);
		json_uint(json, "calls", bands[i].count);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

static void print_marks(struct json *json, const char *key, const mark_vec *marks)
{
	json_array(json, key);
	vec_each (mark, marks) {
		json_object(json, NULL);
		input_print_mark_json(json, mark);
		json_end(json);
	}
	json_end(json);
}

/* Leaves the object open. The cause's time includes its callees; other blames hold self time. */
static void begin_blame(const struct slow_json *out, const struct blame *blame, bool is_cause)
{
	json_line(out->json);
	struct json *json = begin_named(out, is_cause ? "cause" : NULL, blame->function);
	json_uint(json, "extra_ns", blame->extra);
	json_string(json, "reason", reasons[blame->reason]);
	json_uint(json, is_cause ? "time_ns" : "self_ns", blame->time);
	json_uint(json, is_cause ? "typical_time_ns" : "typical_self_ns", blame->typical_time);
	json_uint(json, "uncertain_ns", blame->uncertain);
	json_uint(json, "calls", blame->calls);
	json_real(json, "typical_calls", blame->typical_calls, 2);
}

static void print_kind(const struct slow_json *out, uint32_t cause, enum run_state state)
{
	static const char *const kinds[RUN_STATES] = { "code", "blocked", "preempted", "unknown" };
	const uint32_t *candidates = out->slow->reader.catalog.functions.items[cause].candidates;
	json_string(out->json, "kind",
		    candidates[0] && state != STATE_PREEMPTED ? "unknown" : kinds[state]);
	json_array(out->json, "candidates");
	for (size_t i = 0; i < 2 && candidates[i]; i++)
		json_string(out->json, NULL, slow_name(out->slow, candidates[i] - 1));
	json_end(out->json);
}

static void print_blames(const struct slow_json *out, const struct explanation *explanation)
{
	struct json *json = out->json;
	if (explanation->too_coarse && explanation->extra) {
		json_object(json, "cause");
		json_string(json, "kind", "unknown");
		json_end(json);
	} else if ((explanation->spread && explanation->state == STATE_RUNNING) ||
		   !explanation->extra) {
		json_null(json, "cause");
	} else {
		begin_blame(out, &explanation->cause, true);
		print_kind(out, explanation->cause.function, explanation->state);
		json_array(json, "path");
		vec_each (function, &explanation->path)
			json_string(json, NULL, slow_name(out->slow, *function));
		json_end(json);
		json_end(json);
	}
	json_array(json, "blame");
	vec_each (blame, &explanation->blames) {
		begin_blame(out, blame, false);
		json_end(json);
	}
	json_end(json);
}

static bool print_node(void *context, const struct tree_node *node)
{
	const struct slow_json *out = context;
	if (node->total < out->least)
		return false;
	json_line(out->json);
	struct json *json = begin_named(out, NULL, node->function);
	json_uint(json, "depth", node->depth - 1);
	json_uint(json, "calls", node->calls);
	json_uint(json, "total_ns", node->total);
	json_uint(json, "self_ns", node->self);
	json_end(json);
	return true;
}

static void print_call(struct slow_json *out, const struct explanation *explanation,
		       double min_share)
{
	const struct collected_call *collected = explanation->collected;
	struct thread_origin origin = reader_thread(&out->slow->reader, collected->pick.thread);
	struct json *json = begin_named(out, NULL, collected->pick.function);
	json_duration(json, "duration_ns", collected->call.duration,
		      catalog_resolution(&out->slow->reader.catalog, collected->pick.function));
	json_uint(json, "start_ns", collected->start);
	input_print_thread_json(json, origin);
	json_string(json, "trace", origin.trace->path);
	json_string(json, "caller",
		    collected->caller == NO_CALLER ? NULL
						   : slow_name(out->slow, collected->caller));
	json_uint(json, "typical_ns", explanation->typical);
	json_uint(json, "extra_ns", explanation->extra);
	json_uint(json, "uncertain_ns", collected->call.uncertain);
	json_uint(json, "missing_ns", collected->call.missing);
	json_uint(json, "suspended_ns", slow_suspended(collected));
	json_uint(json, "mark_count", collected->mark_count);
	if (collected->has_argument)
		json_uint(json, "argument", collected->argument);
	else
		json_null(json, "argument");
	struct value_list values = { 0 };
	values_print_json(json, values_decode(&collected->values, &values) ? &values : NULL);
	value_list_free(&values);
	print_marks(json, "context", &collected->context);
	print_marks(json, "marks", &collected->marks);
	print_blames(out, explanation);
	slow_print_states_json(json, out->slow, explanation);
	json_array(json, "tree");
	out->least = share_of(collected->call.duration, min_share);
	tree_walk(&collected->tree, print_node, out);
	json_end(json);
	json_end(json);
}

void slow_print_json(struct slow_calls *slow, double min_share)
{
	struct slow_json out = { print_json_begin(), .slow = slow };
	input_print_json(out.json, &slow->reader);
	json_array(out.json, "functions");
	vec_each (match, &slow->selector.matches)
		print_match(&out, match);
	json_end(out.json);
	json_array(out.json, "calls");
	vec_each (explanation, &slow->explanations)
		print_call(&out, explanation, min_share);
	json_end(out.json);
	print_json_end(out.json);
}
