/* Writes Chrome's trace event format. The bytes must equal llvm-xray's, whose spacing is irregular,
 * so the punctuation is spelled out here and only the strings go through base/json.h. */
#include <math.h>

#include "base/json.h"
#include "compat/xray/tool/convert/convert.h"
#include "compat/xray/tool/paths.h"

enum { FIXED_TEXT_LIMIT = 160, FRACTION_BITS = 50 };

struct json_converter {
	struct sink sink;
	struct tool_input *input;
	struct output *output;
	bool symbolize, has_events;
	bool has_pids;
	unsigned decimals;
	double microseconds_per_tick;
	piece_vec names, threads;
	struct call_paths paths;
};

static struct piece describe_name(struct json_converter *writer, uint32_t function)
{
	return writer->symbolize ? json_quote(input_name(writer->input, function), false)
				 : piece_of(xasprintf("\"%d\"", input_id(writer->input, function)));
}

static struct piece describe_thread(const struct json_converter *writer, uint32_t number)
{
	const struct trace *trace = &writer->input->log->trace;
	return piece_of(xasprintf("\", \"tid\" : \"%u\", \"pid\" : \"%u\", \"ts\" : \"",
				  trace->threads.items[number].tid,
				  writer->has_pids ? trace_pid_of(trace, number) : 1));
}

/* Writes what printf would, but faster. A double of 4 or more has at most FRACTION_BITS bits of
 * fraction, so integer arithmetic can round it exactly. */
static char *put_time(char *to, double time, unsigned decimals)
{
	const uint64_t one = UINT64_C(1) << FRACTION_BITS, scale = decimals == 3 ? 1000 : 10000;
	if (!isfinite(time))
		return stpcpy(to, isnan(time) ? "nan" : "INF");
	if (time < 4 || time >= 0x1p62)
		return to + sprintf(to, "%.*f", (int)decimals, time);
	int64_t whole = (int64_t)time;
	uint64_t scaled = (uint64_t)(int64_t)((time - (double)whole) * (double)one) * scale;
	uint64_t digits = (scaled + one / 2 - 1 + (scaled >> FRACTION_BITS & 1)) >> FRACTION_BITS;
	to = put_number(to, (uint64_t)whole + (digits == scale));
	*to++ = '.';
	return put_digits(to, digits == scale ? 0 : (uint32_t)digits, decimals);
}

static void write_event(struct json_converter *writer, char phase, uint32_t thread, uint32_t path,
			uint64_t ticks)
{
	const struct piece *name = &writer->names.items[writer->paths.all.items[path].function];
	const struct piece *owner = &writer->threads.items[thread];
	char *to = output_reserve(writer->output, FIXED_TEXT_LIMIT + name->size + owner->size);
	if (likely(writer->has_events))
		to = put_literal(to, ",\n");
	writer->has_events = true;
	to = put_piece(put_literal(to, "    { \"name\" : "), name);
	to = put_literal(to, ", \"ph\" : \"");
	*to++ = phase;
	to = put_time(put_piece(to, owner), writer->microseconds_per_tick * (double)ticks,
		      writer->decimals);
	to = put_number(put_literal(to, "\", \"sf\" : \""), path - 1);
	output_commit(writer->output, put_literal(to, "\" }"));
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct json_converter *writer = (struct json_converter *)sink;
	vec_extend(&writer->names, (size_t)function + 1);
	vec_extend(&writer->threads, (size_t)thread + 1);
	if (unlikely(!writer->names.items[function].text))
		writer->names.items[function] = describe_name(writer, function);
	if (unlikely(!writer->threads.items[thread].text))
		writer->threads.items[thread] = describe_thread(writer, thread);
	return paths_child(&writer->paths, parent, function);
}

static void write_begin(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t path,
			uint64_t time)
{
	(void)stack;
	write_event((struct json_converter *)sink, 'B', thread, path, time);
}

static void write_end(struct sink *sink, const struct call *call)
{
	write_event((struct json_converter *)sink, 'E', call->thread, call->node, call->end);
}

static void write_frames(struct output *out, const struct json_converter *writer)
{
	output_text(out, "\n  ],\n  \"displayTimeUnit\": \"ns\",\n  \"stackFrames\": {");
	for (uint32_t i = 1; i < writer->paths.all.count; i++) {
		const struct call_path *path = &writer->paths.all.items[i];
		const struct piece *name = &writer->names.items[path->function];
		char *to = output_reserve(out, FIXED_TEXT_LIMIT + name->size);
		to = put_number(stpcpy(to, i > 1 ? ",\n    \"" : "\n    \""), i - 1);
		to = put_piece(put_literal(to, "\" : { \"name\" : "), name);
		if (path->parent) {
			to = put_number(put_literal(to, ", \"parent\": \""), path->parent - 1);
			*to++ = '"';
		}
		output_commit(out, put_literal(to, " }"));
	}
	output_text(out, "\n  }\n}\n");
}

bool convert_to_trace_event(struct tool_input *input, bool symbolize, struct output *output,
			    struct error *err)
{
	const struct xray_header *header = &input->log->header;
	struct json_converter writer = {
		.sink = { .begin = begin_call, .started = write_begin, .end = write_end },
		.input = input,
		.output = output,
		.symbolize = symbolize,
		.has_pids = header->version >= 3,
		.decimals = header->version >= 3 ? 4 : 3,
		.microseconds_per_tick =
			header->frequency ? 1e6 / (double)header->frequency : INFINITY,
	};
	paths_init(&writer.paths);
	output_text(output, "{\n  \"traceEvents\": [\n");
	bool done = xray_replay(&input->log->trace, &writer.sink,
				&(struct xray_replay){ .policy = XRAY_POLICY_UNWIND }, err);
	write_frames(output, &writer);
	paths_free(&writer.paths);
	pieces_free(&writer.names);
	pieces_free(&writer.threads);
	return done;
}
