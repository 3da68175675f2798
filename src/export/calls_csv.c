/* Writes a row of CSV for each call when it ends, for loading into a database. docs/exports.md
 * describes the columns. */
#include "base/escape.h"
#include "base/put.h"
#include "export/timeline.h"

#define HEADER                                                                                     \
	"trace,process,thread,stack,id,parent,depth,function,start_ns,duration_ns,self_ns,"        \
	"uncertain_ns,inherited,cut,argument,span,span_value\n"

enum { NUMBERS_LIMIT = 12 * (NUMBER_SIZE_LIMIT + 1) };

struct csv_span {
	uint64_t start;
	struct piece columns;
};

struct thread_rows {
	struct piece columns; /* the first three */
	VEC(struct csv_span) spans;
};

struct csv_writer {
	struct timeline timeline;
	piece_vec names;                 /* by function */
	VEC(struct thread_rows) threads; /* by track */
};

static void start(struct timeline *timeline)
{
	output_text(timeline->out, HEADER);
}

static void add_track(struct timeline *timeline, const struct track *track)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	if (track->kind != TRACK_THREAD)
		return;
	char *path = escape_csv_copy(track->trace->path);
	vec_extend(&writer->threads, (size_t)track->number + 1);
	writer->threads.items[track->number].columns = piece_of(
		xasprintf("%s,%u,%u,", path, track_process(track)->pid, track_thread(track)->tid));
	free(path);
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	vec_push(&((struct csv_writer *)timeline)->names,
		 piece_of(escape_csv_copy(function->name)));
}

/* The innermost span that was open all through a call that ends now. */
static const struct piece *span_around(const struct thread_rows *thread, uint64_t start)
{
	static const struct piece none = { ",", 1 };
	for (size_t i = thread->spans.count; i; i--)
		if (thread->spans.items[i - 1].start <= start)
			return &thread->spans.items[i - 1].columns;
	return &none;
}

static ALWAYS_INLINE char *put_column(char *to, uint64_t number)
{
	return put_literal(put_number(to, number), ",");
}

static ALWAYS_INLINE char *put_mostly_zero(char *to, uint64_t number)
{
	return likely(!number) ? put_literal(to, "0,") : put_column(to, number);
}

static void write_row(struct timeline *timeline, const struct track *track, const struct call *call)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	const struct thread_rows *thread = &writer->threads.items[timeline->thread->number];
	const struct open_slice *slice = vec_last(&track->open);
	const struct piece *name = &writer->names.items[slice->function];
	const struct piece *span = span_around(thread, slice->start);
	char *to = output_reserve(timeline->out,
				  NUMBERS_LIMIT + thread->columns.size + name->size + span->size);
	to = put_mostly_zero(put_piece(to, &thread->columns), call->stack);
	to = put_column(to, slice->id);
	to = put_column(to, track->open.count > 1 ? slice[-1].id : 0);
	to = put_column(to, track->open.count);
	to = put_literal(put_piece(to, name), ",");
	to = put_column(to, slice->start);
	to = put_column(to, call->duration);
	to = put_column(to, call->self);
	to = put_mostly_zero(to, call->uncertain);
	to = put_mostly_zero(to, !!(call->flags & CALL_INHERITED));
	to = put_mostly_zero(to, !!(call->flags & CALL_CUT));
	to = slice->has_argument ? put_column(to, slice->argument) : put_literal(to, ",");
	output_commit(timeline->out, put_literal(put_piece(to, span), "\n"));
}

static void follow_span(struct timeline *timeline, const struct track *track,
			const struct mark *mark, const char *name, const char *data)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	struct thread_rows *thread = &writer->threads.items[timeline->thread->number];
	(void)data;
	if (mark->kind == MARK_SPAN_BEGIN) {
		char *columns = escape_csv_copy(name);
		char value[NUMBER_SIZE_LIMIT + 1];
		*put_number(value, mark->value) = '\0';
		columns = reconcat(columns, columns, ",", value, NULL);
		vec_push(&thread->spans, (struct csv_span){ track->time, piece_of(columns) });
	} else if (mark->kind == MARK_SPAN_END && thread->spans.count) {
		free(thread->spans.items[--thread->spans.count].columns.text);
	}
}

static void destroy(struct timeline *timeline)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	pieces_free(&writer->names);
	vec_each (thread, &writer->threads) {
		vec_each (span, &thread->spans)
			free(span->columns.text);
		vec_free(&thread->spans);
		free(thread->columns.text);
	}
	vec_free(&writer->threads);
}

const struct timeline_format calls_csv_format = {
	.size = sizeof(struct csv_writer),
	.levels = UINT32_MAX,
	.start = start,
	.add_track = add_track,
	.add_function = add_function,
	.close = write_row,
	.mark = follow_span,
	.destroy = destroy,
};
