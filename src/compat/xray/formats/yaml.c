/* Decodes XRay's logs in YAML, a record at a time, so that a large file needs little memory. */
#include "compat/xray/formats/decoder.h"
#include "compat/xray/formats/yaml_input.h"

enum { ARGUMENT_LIMIT = XRAY_BATCH_EVENTS - 1 };
enum { KIND_CUSTOM = 4, KIND_TYPED };

struct yaml_record {
	uint64_t time;
	struct xray_fields fields;
	unsigned kind;
	uint32_t pid, tid;
	VEC(uint64_t) arguments;
	byte_vec data;
};

struct yaml_trace {
	struct xray_decoder decoder;
	struct yaml_input input;
	struct yaml_record record;
	bool has_header;
	bool has_record; /* one that is not in a batch yet */
};

enum { TOP_HEADER, TOP_RECORDS, TOP_END };
static const char *const top_keys[] = { "header", "records", NULL };

enum { HEADER_VERSION, HEADER_TYPE, HEADER_CONSTANT, HEADER_NONSTOP, HEADER_FREQUENCY };

static bool take_header_value(struct yaml_input *in, unsigned key, void *context, struct error *err)
{
	struct xray_header *header = context;
	uint64_t number;
	if (key == HEADER_FREQUENCY)
		return yaml_input_number(in, UINT64_MAX, &header->frequency, err);
	if (key == HEADER_CONSTANT || key == HEADER_NONSTOP)
		return yaml_input_bool(
			in, key == HEADER_CONSTANT ? &header->constant_tsc : &header->nonstop_tsc,
			err);
	if (!yaml_input_number(in, UINT16_MAX, &number, err))
		return false;
	*(key == HEADER_VERSION ? &header->version : &header->type) = (uint16_t)number;
	return true;
}

static bool read_header(struct yaml_trace *yaml, struct xray_header *header, struct error *err)
{
	static const char *const names[] = { "version",         "type",
					     "constant-tsc",    "nonstop-tsc",
					     "cycle-frequency", NULL };
	static const struct yaml_keys keys = { names, 0x1f, take_header_value };
	*header = (struct xray_header){ 0 };
	yaml->has_header = true;
	if (!yaml_input_mapping(&yaml->input, &keys, header, err))
		return false;
	return (header->version && header->version <= XRAY_FDR_VERSION) ||
	       fail(err, ERROR_CORRUPT, "Unsupported XRay file version: %u", header->version);
}

static bool read_arguments(struct yaml_input *in, struct yaml_record *record, struct error *err)
{
	if (in->event.type != YAML_SEQUENCE_START_EVENT)
		return yaml_input_is_empty(in) || yaml_input_reject(in, "a list", err);
	while (yaml_input_next(in, err)) {
		uint64_t value;
		if (in->event.type == YAML_SEQUENCE_END_EVENT)
			return true;
		if (record->arguments.count == ARGUMENT_LIMIT)
			return yaml_input_reject(in, "fewer than 512 values", err);
		if (!yaml_input_number(in, UINT64_MAX, &value, err))
			return false;
		vec_push(&record->arguments, value);
	}
	return false;
}

enum {
	KEY_TYPE,
	KEY_ID,
	KEY_NAME,
	KEY_ARGS,
	KEY_CPU,
	KEY_TID,
	KEY_PID,
	KEY_KIND,
	KEY_TSC,
	KEY_DATA
};

static bool take_record_value(struct yaml_input *in, unsigned key, void *context, struct error *err)
{
	static const char *const kinds[] = { "function-enter",
					     "function-exit",
					     "function-tail-exit",
					     "function-enter-arg",
					     "custom-event",
					     "typed-event",
					     NULL };
	struct yaml_record *record = context;
	uint64_t number;
	switch (key) {
	case KEY_ID:
		return yaml_input_id(in, &record->fields.id, err);
	case KEY_NAME:
		return yaml_input_bytes(in, NULL, err);
	case KEY_ARGS:
		return read_arguments(in, record, err);
	case KEY_KIND:
		return yaml_input_choice(in, kinds, &record->kind, err);
	case KEY_TSC:
		return yaml_input_number(in, UINT64_MAX, &record->time, err);
	case KEY_DATA:
		return yaml_input_bytes(in, &record->data, err);
	case KEY_TID:
	case KEY_PID:
		if (!yaml_input_number(in, UINT32_MAX, &number, err))
			return false;
		*(key == KEY_TID ? &record->tid : &record->pid) = (uint32_t)number;
		return true;
	default:
		if (!yaml_input_number(in, UINT16_MAX, &number, err))
			return false;
		*(key == KEY_CPU ? &record->fields.cpu : &record->fields.type) = (uint16_t)number;
		return true;
	}
}

/* Sets `has_record`, unless the list ends. */
static bool read_record(struct yaml_trace *yaml, struct error *err)
{
	static const char *const names[] = { "type", "func-id", "function", "args",
					     "cpu",  "thread",  "process",  "kind",
					     "tsc",  "data",    NULL };
	static const struct yaml_keys keys = { names,
					       1 << KEY_TYPE | 1 << KEY_CPU | 1 << KEY_KIND |
						       1 << KEY_TSC,
					       take_record_value };
	struct yaml_record *record = &yaml->record;
	record->fields = (struct xray_fields){ 0 };
	record->pid = record->tid = 0;
	record->arguments.count = record->data.count = 0;
	yaml->has_record = false;
	if (!yaml_input_next(&yaml->input, err))
		return false;
	if (yaml->input.event.type == YAML_SEQUENCE_END_EVENT)
		return true;
	return yaml->has_record = yaml_input_mapping(&yaml->input, &keys, record, err);
}

static bool read_first_record(struct yaml_trace *yaml, struct error *err)
{
	struct yaml_input *in = &yaml->input;
	if (in->event.type == YAML_SEQUENCE_START_EVENT)
		return read_record(yaml, err);
	return yaml_input_is_empty(in) || yaml_input_reject(in, "a list", err);
}

/* Reads up to the first record. If the header comes after the records, it reads to the end and sets
 * `again`, and the caller starts over. */
static bool read_top(struct yaml_trace *yaml, struct xray_log *log, bool *again, struct error *err)
{
	struct yaml_input *in = &yaml->input;
	*again = false;
	if (!yaml_input_open(in, in->file, log->trace.path, err))
		return false;
	if (in->event.type != YAML_MAPPING_START_EVENT)
		return fail(err, ERROR_CORRUPT, "%s is neither an XRay log nor a Fluoro trace",
			    in->path);
	for (unsigned key; yaml_input_key(in, top_keys, &key, err);) {
		if (key == TOP_END)
			return (*again && yaml->has_header) ||
			       fail(err, ERROR_CORRUPT, "%s: the key '%s' is missing", in->path,
				    top_keys[yaml->has_header]);
		if (!(key == TOP_HEADER ? read_header(yaml, &log->header, err)
					: read_first_record(yaml, err)))
			return false;
		if (key == TOP_RECORDS && yaml->has_header && !*again)
			return true;
		*again |= key == TOP_RECORDS;
		while (yaml->has_record)
			if (!read_record(yaml, err))
				return false;
	}
	return false;
}

static void add_record(struct xray_log *log, const struct yaml_record *record)
{
	if (record->kind < KIND_CUSTOM)
		xray_log_add_function(log, record->time, record->fields, record->kind);
	else
		xray_log_add_event(log, record->time, record->fields,
				   record->kind == KIND_TYPED ? NOTE_TYPED : NOTE_CUSTOM,
				   record->data.items, record->data.count);
	vec_each (argument, &record->arguments)
		xray_log_add_argument(log, record->time, *argument);
}

/* Fails if more records follow, in a second list or document, so that none vanish unnoticed. */
static bool read_ending(struct yaml_input *in, struct error *err)
{
	for (unsigned depth = 0; yaml_input_next(in, err);) {
		yaml_event_type_t type = in->event.type;
		if (type == YAML_STREAM_END_EVENT)
			return true;
		depth += type == YAML_MAPPING_START_EVENT;
		if (type == YAML_SEQUENCE_START_EVENT || depth > 2)
			return fail(err, ERROR_TRUNCATED,
				    "%s:%zu: more follows the list of records", in->path,
				    in->event.start_mark.line + 1);
	}
	return false;
}

static bool yaml_fill(struct xray_decoder *decoder, struct xray_log *log)
{
	struct yaml_trace *yaml = (struct yaml_trace *)decoder;
	const struct yaml_record *record = &yaml->record;
	struct error cause;
	while (yaml->has_record && xray_log_has_room(log)) {
		uint32_t thread = xray_log_thread(log, record->pid, record->tid);
		if (log->count && (thread != log->thread ||
				   log->count + record->arguments.count >= XRAY_BATCH_EVENTS))
			break;
		log->thread = thread;
		add_record(log, record);
		if (read_record(yaml, &cause) &&
		    (yaml->has_record || read_ending(&yaml->input, &cause)))
			continue;
		if (cause.kind == ERROR_TRUNCATED)
			trace_warn(&log->trace, "%s; the rest is left out", cause.text);
		else
			log->trace.failure = cause;
	}
	return log->count;
}

static void yaml_destroy(struct xray_decoder *decoder)
{
	struct yaml_trace *yaml = (struct yaml_trace *)decoder;
	yaml_input_close(&yaml->input);
	file_close(&yaml->input.file);
	vec_free(&yaml->record.arguments);
	vec_free(&yaml->record.data);
	free(yaml);
}

bool xray_yaml_open(struct xray_log *log, struct file file, struct error *err)
{
	struct yaml_trace *yaml = xcalloc(1, sizeof *yaml);
	bool again;
	yaml->decoder = (struct xray_decoder){ yaml_fill, yaml_destroy };
	yaml->input.file = file;
	log->decoder = &yaml->decoder;
	if (!read_top(yaml, log, &again, err))
		return false;
	if (again)
		yaml_input_close(&yaml->input);
	return !again || read_top(yaml, log, &again, err);
}
