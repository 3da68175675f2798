/* Writes Chrome's trace event format, as XRay spells it. */
#include <math.h>

#include "base/escape.h"
#include "compat/xray/tool/convert.h"
#include "compat/xray/tool/paths.h"

enum { FIXED_TEXT_LIMIT = 160, FRACTION_BITS = 50 };

struct writer {
	struct sink sink;
	struct input *input;
	struct output *output;
	bool symbolize, has_events;
	bool has_pids;
	unsigned decimals;
	double microseconds_per_tick;
	piece_vec names, threads;
	struct paths paths;
};

static struct piece describe_name(struct writer *writer, uint32_t function)
{
	struct piece piece = { 0 };
	FILE *text = writer->symbolize ? open_memstream(&piece.text, &piece.size) : NULL;
	if (!text)
		return piece_of(xasprintf("\"%d\"", input_id(writer->input, function)));
	escape_json(text, input_name(writer->input, function));
	fclose(text);
	return piece;
}

static struct piece describe_thread(const struct writer *writer, uint32_t number)
{
	const struct trace *trace = &writer->input->log->trace;
	const struct trace_thread *thread = &trace->threads.items[number];
	return piece_of(
		xasprintf("\", \"tid\" : \"%u\", \"pid\" : \"%u\", \"ts\" : \"", thread->tid,
			  writer->has_pids ? trace->processes.items[thread->process].pid : 1));
}

/* As printf would round it. From 4 on, a double has at most FRACTION_BITS bits of fraction. */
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

static void write_event(struct writer *writer, char phase, uint32_t thread, uint32_t path,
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
	struct writer *writer = (struct writer *)sink;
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
	write_event((struct writer *)sink, 'B', thread, path, time);
}

static void write_end(struct sink *sink, const struct call *call)
{
	write_event((struct writer *)sink, 'E', call->thread, call->node, call->end);
}

static void write_frames(FILE *out, const struct writer *writer)
{
	fputs("\n  ],\n  \"displayTimeUnit\": \"ns\",\n  \"stackFrames\": {", out);
	for (uint32_t i = 1; i < writer->paths.all.count; i++) {
		const struct path *path = &writer->paths.all.items[i];
		fprintf(out, "%s\n    \"%u\" : { \"name\" : %s", i > 1 ? "," : "", i - 1,
			writer->names.items[path->function].text);
		if (path->parent)
			fprintf(out, ", \"parent\": \"%u\"", path->parent - 1);
		fputs(" }", out);
	}
	fputs("\n  }\n}\n", out);
}

bool convert_to_trace_event(struct input *input, bool symbolize, struct output *output,
			    struct error *err)
{
	const struct xray_header *header = &input->log->header;
	struct writer writer = {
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
	fputs("{\n  \"traceEvents\": [\n", output->file);
	bool done = xray_replay(&input->log->trace, &writer.sink,
				&(struct xray_replay){ .policy = POLICY_XRAY_UNWIND }, err);
	output_flush(output);
	write_frames(output->file, &writer);
	paths_free(&writer.paths);
	pieces_free(&writer.names);
	pieces_free(&writer.threads);
	return done;
}
