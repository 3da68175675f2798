/* Writes XRay's YAML traces. */
#include <inttypes.h>

#include "compat/xray/tool/convert/convert.h"
#include "compat/xray/tool/yaml_text.h"

enum { FIXED_TEXT_LIMIT = 192 };

/* A record is held back until the next one, because its arguments go in the middle of its line. */
struct yaml_converter {
	struct tool_input *input;
	struct output *output;
	bool symbolize;
	piece_vec functions, threads;
	uint64_t records;

	bool waiting;
	struct xray_record record;
	uint32_t thread;
	enum note_type note_type; /* 0 for a function record */
	struct piece event_name, data;
	VEC(uint64_t) arguments;
};

static struct piece describe_function(int32_t id, const char *name)
{
	char *text = name ? yaml_text(name, strlen(name)) : xasprintf("'%d'", id);
	struct piece piece = piece_of(xasprintf(", func-id: %d, function: %s", id, text));
	free(text);
	return piece;
}

static const struct piece *function_piece(struct yaml_converter *writer, uint32_t function)
{
	vec_extend(&writer->functions, (size_t)function + 1);
	struct piece *piece = &writer->functions.items[function];
	if (unlikely(!piece->text))
		*piece = describe_function(input_id(writer->input, function),
					   writer->symbolize ? input_name(writer->input, function)
							     : NULL);
	return piece;
}

static const struct piece *thread_piece(struct yaml_converter *writer, uint32_t number)
{
	vec_extend(&writer->threads, (size_t)number + 1);
	struct piece *piece = &writer->threads.items[number];
	if (unlikely(!piece->text)) {
		const struct trace *trace = &writer->input->log->trace;
		uint32_t tid = trace->threads.items[number].tid, pid = trace_pid_of(trace, number);
		/* With a precision of 0, the number 0 prints as nothing. */
		*piece = piece_of(xasprintf("%s%.0u%s%.0u, kind: ", tid ? ", thread: " : "", tid,
					    pid ? ", process: " : "", pid));
	}
	return piece;
}

static char *put_kind(char *to, const struct yaml_converter *writer)
{
	if (unlikely(writer->note_type))
		return stpcpy(to, writer->note_type == NOTE_TYPED ? "typed-event" : "custom-event");
	if (writer->record.kind == EVENT_EXIT)
		return put_literal(to, "function-exit");
	if (writer->record.kind == EVENT_TAIL)
		return put_literal(to, "function-tail-exit");
	if (writer->record.kind == EVENT_ENTRY && !writer->arguments.count)
		return put_literal(to, "function-enter");
	return put_literal(to, "function-enter-arg");
}

static void write_waiting(struct yaml_converter *writer)
{
	const struct xray_record *record = &writer->record;
	if (!writer->waiting)
		return;
	const struct piece *function =
		writer->note_type ? &writer->event_name : function_piece(writer, record->function);
	const struct piece *thread = thread_piece(writer, writer->thread);
	char *to = output_reserve(writer->output,
				  FIXED_TEXT_LIMIT + function->size + thread->size +
					  writer->data.size +
					  writer->arguments.count * (NUMBER_SIZE_LIMIT + 2));
	if (unlikely(!writer->records++))
		*to++ = '\n';
	to = put_literal(to, "  - { type: ");
	to = put_piece(put_number(to, record->fields.type), function);
	for (size_t i = 0; i < writer->arguments.count; i++) {
		to = put_number(stpcpy(to, i ? ", " : ", args: [ "), writer->arguments.items[i]);
		to = stpcpy(to, i + 1 == writer->arguments.count ? " ]" : "");
	}
	to = put_piece(put_number(put_literal(to, ", cpu: "), record->fields.cpu), thread);
	to = put_kind(to, writer);
	to = put_number(put_literal(to, ", tsc: "), record->time);
	if (likely(!writer->note_type)) {
		to = put_literal(to, ", data: '' }\n");
	} else {
		to = put_piece(put_literal(to, ", data: "), &writer->data);
		to = put_literal(to, " }\n");
		free(writer->data.text);
		free(writer->event_name.text);
		writer->data = (struct piece){ 0 };
	}
	output_commit(writer->output, to);
	writer->arguments.count = 0;
	writer->waiting = false;
}

/* A custom event carries the id of an earlier record, which may not be in the catalog. */
static void describe_event(struct yaml_converter *writer, const struct note *note)
{
	struct note data = xray_event_data(note);
	int32_t id = writer->record.fields.id;
	const struct xray_function *entry = xray_map_function(&writer->input->map, id);
	char *name = !writer->symbolize ? NULL
		     : entry            ? input_symbol_name(entry, writer->input->demangle)
					: xasprintf("#%d", id);
	writer->event_name = describe_function(id, name);
	writer->data = piece_of(yaml_text(data.data, data.size));
	free(name);
}

static void take_batch(struct yaml_converter *writer, const struct batch *batch)
{
	for (const struct event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		const struct note *note =
			event->kind == EVENT_NOTE ? &batch->notes[event->function] : NULL;
		if (note && note->type == NOTE_ARGUMENT) {
			if (writer->waiting && writer->thread == batch->thread)
				vec_push(&writer->arguments, load_le64(note->data));
			continue;
		}
		write_waiting(writer);
		writer->waiting = true;
		writer->record = xray_log_record(writer->input->log, event);
		writer->thread = batch->thread;
		writer->note_type = note ? note->type : 0;
		if (note)
			describe_event(writer, note);
	}
}

bool convert_to_yaml(struct tool_input *input, bool symbolize, struct output *output,
		     struct error *err)
{
	const struct xray_header *header = &input->log->header;
	struct trace *trace = &input->log->trace;
	struct yaml_converter writer = { .input = input, .output = output, .symbolize = symbolize };
	output_print(output,
		     "---\nheader:\n  version:         %u\n  type:            %u\n"
		     "  constant-tsc:    %s\n  nonstop-tsc:     %s\n  cycle-frequency: %" PRIu64
		     "\nrecords:",
		     header->version, header->type, header->constant_tsc ? "true" : "false",
		     header->nonstop_tsc ? "true" : "false", header->frequency);
	for (struct batch batch; trace->ops->peek(trace, &batch);
	     trace->ops->consume(trace, batch.count))
		take_batch(&writer, &batch);
	write_waiting(&writer);
	output_text(output, writer.records ? "...\n" : "         []\n...\n");
	pieces_free(&writer.functions);
	pieces_free(&writer.threads);
	vec_free(&writer.arguments);
	return convert_finished(trace, err);
}
