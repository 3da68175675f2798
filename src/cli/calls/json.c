/* Prints `fluoro calls --format json`. The marks come first, since the first reading has them. */
#include "analysis/listing/by_start.h"
#include "cli/calls/calls.h"

struct json_printer {
	struct by_start order;
	struct reader *reader;
	struct json *json; /* NULL until there is something to print */
	struct value_list values;
};

static struct json *begin_marks(struct json_printer *p)
{
	if (!p->json) {
		p->json = print_json_begin();
		json_array(p->json, "marks");
	}
	return p->json;
}

static void print_thread(const struct json_printer *p, uint32_t thread)
{
	struct thread_origin origin = reader_thread(p->reader, thread);
	json_uint(p->json, "pid", origin.process->pid);
	json_uint(p->json, "thread", origin.thread->tid);
}

static void print_mark(struct sink *sink, const struct mark *mark)
{
	struct json_printer *p = (struct json_printer *)sink;
	if (p->order.second_reading)
		return;
	struct json *json = begin_marks(p);
	json_object(json, NULL);
	print_thread(p, mark->thread);
	input_print_mark_json(json, mark);
	json_end(json);
	calls_check_progress(p->reader, json->out);
}

static void print_call(struct by_start *order, const struct listed_call *call)
{
	struct json_printer *p = (struct json_printer *)order;
	struct json *json = p->json;
	json_object(json, NULL);
	json_string(json, "name", catalog_name(&p->reader->catalog, call->function));
	print_thread(p, call->thread);
	json_uint(json, "depth", call->depth);
	json_uint(json, "start_ns", call->start);
	json_duration(json, "duration_ns", call->duration,
		      call_resolution(&p->reader->catalog, call->function, call->flags));
	values_print_json(json, values_decode(call->values, &p->values) ? &p->values : NULL);
	if (call->flags & CALL_INHERITED)
		json_bool(json, "began_earlier", true);
	if (call->flags & CALL_CUT)
		json_bool(json, "ends_later", true);
	if (call->flags & CALL_END_UNSEEN)
		json_bool(json, "end_unseen", true);
	json_end(json);
	calls_check_progress(p->reader, json->out);
}

bool calls_print_json(struct reader *reader, struct calls_options options, struct error *err)
{
	struct json_printer p = { .order = { .take = print_call, .max_depth = options.max_depth },
				  .reader = reader };
	by_start_init(&p.order);
	p.order.sink.mark = print_mark;
	bool read =
		reader_read(reader, &p.order.sink, err) &&
		(!p.order.overflowed ||
		 fail(err, ERROR_LIMIT,
		      "more than %s calls overlap too widely to be put in order; choose some with "
		      "--thread, or --from and --to",
		      units_count(LATE_CALL_LIMIT).text));
	if (read) {
		json_end(begin_marks(&p));
		input_print_json(p.json, reader);
		json_array(p.json, "calls");
		read = !by_start_rewind(&p.order) || reader_read(reader, &p.order.sink, err);
	}
	if (read) {
		by_start_flush(&p.order);
		json_end(p.json);
		print_json_end(p.json);
	}
	by_start_free(&p.order);
	value_list_free(&p.values);
	return read;
}
