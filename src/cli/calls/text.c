/* Prints `fluoro calls` as an indented outline. */
#include "analysis/listing/outline.h"
#include "base/escape.h"
#include "cli/calls/calls.h"

enum { INDENT = 2, DEEPEST_INDENT = 48, COLUMNS_SIZE = 128 };

struct call_printer {
	struct outline outline;
	struct reader *reader;
	struct output out;
	struct value_list values;
	piece_vec names; /* by function, without parameters; made on first use */
	bool has_heading;
};

static const struct piece *name_of(struct call_printer *p, uint32_t function)
{
	vec_extend(&p->names, (size_t)function + 1);
	struct piece *name = &p->names.items[function];
	if (!name->text) {
		char *bare = name_without_parameters(catalog_name(&p->reader->catalog, function));
		*name = piece_of(terminal_fit_name(bare, SIZE_MAX));
		free(bare);
	}
	return name;
}

static char *put_right(char *to, const char *text, size_t length, size_t width)
{
	size_t padding = width - MIN(length, width);
	return mempcpy((char *)memset(to, ' ', padding) + padding, text, length);
}

static char *put_number_right(char *to, uint64_t number, size_t width)
{
	char digits[NUMBER_SIZE_LIMIT];
	return put_right(to, digits, (size_t)(put_number(digits, number) - digits), width);
}

static void print_columns(struct call_printer *p, const struct outline_line *line)
{
	struct unit_text duration =
		line->ended ? units_duration(line->duration,
					     call_resolution(&p->reader->catalog, line->function,
							     line->flags))
			    : (struct unit_text){ "" };
	uint32_t microseconds = (uint32_t)(line->time / 1000 % 1000000);
	char *to = output_reserve(&p->out, COLUMNS_SIZE + DEEPEST_INDENT * INDENT);
	to = put_literal(put_number_right(to, line->time / 1000000000, 4), ".");
	to = put_digits(put_digits(to, microseconds / 1000, 3), microseconds % 1000, 3);
	to = put_right(to, duration.text, strlen(duration.text), 10);
	to = put_number_right(put_literal(to, " "),
			      reader_thread(p->reader, line->thread).thread->tid, 7);
	to = put_right(to, "", 0, 2 + MIN(line->depth, DEEPEST_INDENT) * INDENT);
	if (line->depth > DEEPEST_INDENT)
		to = put_literal(put_number(put_literal(to, "["), line->depth), "] ");
	output_commit(&p->out, to);
}

static const char *remark_on(const struct outline_line *line)
{
	if (line->kind == LINE_BEGIN)
		return line->flags & CALL_INHERITED ? " {  (began earlier)" : " {";
	if (line->flags & CALL_CUT)
		return line->flags & CALL_INHERITED ? "  (began earlier, ends later)"
						    : "  (ends later)";
	if (line->flags & CALL_END_UNSEEN)
		return "  (its end was not seen)";
	return line->flags & CALL_INHERITED ? "  (began earlier)" : "";
}

static void print_call(struct call_printer *p, const struct outline_line *line)
{
	struct output *out = &p->out;
	const struct piece *name = name_of(p, line->function);
	values_decode(&line->values, &p->values);
	output_text(out, line->kind == LINE_END ? "} " : "");
	output_write(out, name->text, name->size);
	if (line->kind != LINE_END) {
		output_text(out, "(");
		values_print_arguments(out, &p->values);
		output_text(out, ")");
	}
	if (line->kind != LINE_BEGIN && p->values.result.name) {
		output_text(out, " = ");
		value_print(out, &p->values.result);
	}
	output_text(out, remark_on(line));
}

static void print_outline_line(struct outline *outline, const struct outline_line *line)
{
	struct call_printer *p = (struct call_printer *)outline;
	if (!p->has_heading)
		print_heading("%11s%10s%8s  Call", "Time (s)", "Duration", "Thread");
	p->has_heading = true;
	print_columns(p, line);
	if (line->kind == LINE_MARK)
		output_print(&p->out, "* %s", line->text);
	else if (line->kind == LINE_FOLD)
		output_print(&p->out, "... %s more such call%s of %s",
			     units_count(line->count).text, plural(line->count),
			     name_of(p, line->function)->text);
	else
		print_call(p, line);
	output_text(&p->out, "\n");
	calls_check_progress(p->reader, &p->out);
}

bool calls_print_text(struct reader *reader, struct calls_options options, struct error *err)
{
	struct call_printer p = { .outline = { .take = print_outline_line,
					       .max_depth = options.max_depth,
					       .folds = options.folds },
				  .reader = reader,
				  .out.file = stdout };
	outline_init(&p.outline);
	bool read = reader_read(reader, &p.outline.sink, err);
	if (read)
		outline_flush(&p.outline);
	output_finish(&p.out);
	outline_free(&p.outline);
	value_list_free(&p.values);
	pieces_free(&p.names);
	return read;
}
