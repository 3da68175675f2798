/* Prints `fluoro slow NAME --format json`. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/slow/slow.h"

static const char *const reasons[] = { [REASON_LONGER] = "longer",
				       [REASON_MORE_OFTEN] = "more_often",
				       [REASON_BOTH] = "both",
				       [REASON_NEW] = "new",
				       [REASON_UNKNOWN] = "unknown" };

static const char *const mark_kinds[] = {
	[MARK_ARGUMENT] = "argument", [MARK_CUSTOM] = "custom",         [MARK_TYPED] = "typed",
	[MARK_INSTANT] = "mark",      [MARK_SPAN_BEGIN] = "span_begin", [MARK_SPAN_END] = "span_end"
};

static void begin_named(const struct slow_calls *slow, const char *before, uint32_t function)
{
	printf("%s{\"name\": ", before);
	escape_json(stdout, slow_name(slow, function));
}

static void print_subject(const struct slow_calls *slow, struct matched_function *subject)
{
	struct histogram *durations = &subject->durations;
	begin_named(slow, subject == slow->selector.matches.items ? "\n    " : ",\n    ",
		    subject->function);
	printf(", \"calls\": %" PRIu64 ", \"nested_calls\": %" PRIu64
	       ", \"partial_calls\": %" PRIu64 ", \"min_ns\": %" PRIu64 ", \"p50_ns\": %" PRIu64
	       ", \"p90_ns\": %" PRIu64 ", \"p99_ns\": %" PRIu64 ", \"max_ns\": %" PRIu64
	       ",\n     \"histogram\": [",
	       durations->count, subject->nested, subject->partial, durations->min,
	       histogram_percentile(durations, 50), histogram_percentile(durations, 90),
	       histogram_percentile(durations, 99), durations->max);
	struct histogram_band bands[HISTOGRAM_BAND_LIMIT];
	for (size_t i = 0, count = histogram_bands(durations, bands); i < count; i++)
		printf("%s{\"from_ns\": %" PRIu64 ", \"to_ns\": %" PRIu64 ", \"calls\": %" PRIu64
		       "}",
		       i ? ", " : "", bands[i].from, bands[i].to, bands[i].count);
	fputs("]}", stdout);
}

static void print_marks(const char *key, const mark_vec *marks)
{
	printf(",\n     \"%s\": [", key);
	vec_each (mark, marks) {
		char *text = escape_bytes(mark->bytes, mark->size, "");
		printf("%s{\"kind\": \"%s\", \"time_ns\": %" PRIu64 ", \"value\": %" PRIu64
		       ", \"text\": ",
		       mark == marks->items ? "" : ", ", mark_kinds[mark->kind], mark->time,
		       mark->value);
		escape_json(stdout, text);
		putchar('}');
		free(text);
	}
	putchar(']');
}

/* `time` is what kind of time the blame is about. */
static void print_blame_members(const struct blame *blame, const char *time)
{
	printf(", \"extra_ns\": %" PRIu64 ", \"reason\": \"%s\", \"%s_ns\": %" PRIu64
	       ", \"typical_%s_ns\": %" PRIu64 ", \"uncertain_ns\": %" PRIu64
	       ", \"calls\": %" PRIu64 ", \"typical_calls\": %.2f",
	       blame->extra, reasons[blame->reason], time, blame->time, time, blame->typical_time,
	       blame->uncertain, blame->calls, blame->typical_calls);
}

static void print_cause(const struct slow_calls *slow, const struct explanation *explanation)
{
	fputs(",\n     \"cause\": ", stdout);
	if (explanation->spread || !explanation->extra) {
		fputs("null", stdout);
		return;
	}
	begin_named(slow, "", explanation->cause.function);
	print_blame_members(&explanation->cause, "time");
	fputs(", \"path\": [", stdout);
	vec_each (function, &explanation->path) {
		fputs(function == explanation->path.items ? "" : ", ", stdout);
		escape_json(stdout, slow_name(slow, *function));
	}
	fputs("]}", stdout);
}

struct printing {
	const struct slow_calls *slow;
	uint64_t least;
};

static bool print_node(void *context, const struct tree_node *node)
{
	const struct printing *printing = context;
	if (node->total < printing->least)
		return false;
	begin_named(printing->slow, node->depth == 1 ? "\n       " : ",\n       ", node->function);
	printf(", \"depth\": %u, \"calls\": %" PRIu64 ", \"total_ns\": %" PRIu64
	       ", \"self_ns\": %" PRIu64 "}",
	       node->depth - 1, node->calls, node->total, node->self);
	return true;
}

static void print_place(const struct slow_calls *slow, const struct collected_call *capture)
{
	struct thread_origin origin = reader_thread(&slow->reader, capture->pick.thread);
	printf(", \"start_ns\": %" PRIu64 ", \"pid\": %u, \"thread\": %u, \"thread_name\": ",
	       capture->start, origin.process->pid, origin.thread->tid);
	escape_json(stdout, origin.thread->name);
	fputs(", \"trace\": ", stdout);
	escape_json(stdout, origin.trace->path);
	fputs(", \"caller\": ", stdout);
	if (capture->caller == NO_CALLER)
		fputs("null", stdout);
	else
		escape_json(stdout, slow_name(slow, capture->caller));
}

static void print_call(const struct slow_calls *slow, const struct explanation *explanation,
		       double min_share)
{
	const struct collected_call *capture = explanation->capture;
	begin_named(slow, explanation == slow->explanations.items ? "\n    " : ",\n    ",
		    capture->pick.function);
	printf(", \"duration_ns\": %" PRIu64, capture->call.duration);
	print_place(slow, capture);
	printf(",\n     \"typical_ns\": %" PRIu64 ", \"extra_ns\": %" PRIu64
	       ", \"uncertain_ns\": %" PRIu64 ", \"suspended_ns\": %" PRIu64
	       ", \"mark_count\": %" PRIu64 ", \"argument\": ",
	       explanation->typical, explanation->extra, capture->call.uncertain,
	       slow_suspended(capture), capture->mark_count);
	if (capture->has_argument)
		printf("%" PRIu64, capture->argument);
	else
		fputs("null", stdout);
	print_marks("context", &capture->context);
	print_marks("marks", &capture->marks);
	print_cause(slow, explanation);
	fputs(",\n     \"blame\": [", stdout);
	vec_each (blame, &explanation->blames) {
		begin_named(slow, blame == explanation->blames.items ? "\n       " : ",\n       ",
			    blame->function);
		print_blame_members(blame, "self");
		putchar('}');
	}
	fputs("],\n     \"tree\": [", stdout);
	tree_walk(&capture->tree, print_node,
		  &(struct printing){ slow, share_of(capture->call.duration, min_share) });
	fputs("]}", stdout);
}

void slow_print_json(struct slow_calls *slow, double min_share)
{
	puts("{");
	input_print_json(&slow->reader);
	fputs(",\n  \"functions\": [", stdout);
	vec_each (subject, &slow->selector.matches)
		print_subject(slow, subject);
	fputs("\n  ],\n  \"calls\": [", stdout);
	vec_each (explanation, &slow->explanations)
		print_call(slow, explanation, min_share);
	puts("\n  ]\n}");
}
