#include "cli/text/print.h"

#include <stdarg.h>

#include "base/escape.h"

__attribute__((format(printf, 3, 0))) static void
print_escaped(FILE *out, const char *before, const char *format, va_list args, const char *after)
{
	char *text = xvasprintf(format, args), *plain = escape_plain(text, "");
	fprintf(out, "%s%s%s\n", before, plain, after);
	free(text);
	free(plain);
}

void say(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	print_escaped(stderr, "fluoro: ", format, args, "");
	va_end(args);
}

void print_line(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	print_escaped(stdout, "", format, args, "");
	va_end(args);
}

void print_heading(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	for (; *format == '\n'; format++)
		putchar('\n');
	print_escaped(stdout, terminal_style(STYLE_BOLD), format, args,
		      terminal_style(STYLE_PLAIN));
	va_end(args);
}

void print_rows_left(size_t shown, size_t count)
{
	if (shown < count)
		printf("... and %s more; --top 0 shows all\n", units_count(count - shown).text);
}

struct json *print_json_begin(void)
{
	static struct output out;
	static struct json json = { .out = &out, .readable = true };
	out.file = stdout;
	json_object(&json, NULL);
	return &json;
}

void print_json_end(struct json *json)
{
	json_end(json);
	output_finish(json->out);
}
