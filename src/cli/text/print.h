/* What all commands print with: messages on standard error, and lines of text or one JSON object on
 * standard output. Names in a trace can hold anything, so they are escaped on their way out. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "cli/text/terminal.h"

/* In the order of the choices of --format. */
enum print_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };

/* "fluoro: MESSAGE" on standard error. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Both end the line. A heading is bold, and its format may begin with newlines. */
__attribute__((format(printf, 1, 2))) void print_line(const char *format, ...);
__attribute__((format(printf, 1, 2))) void print_heading(const char *format, ...);
/* Ends a table, if --top left rows out. */
void print_rows_left(size_t shown, size_t count);

/* These open and close the object. If writing fails, main finds that out from stdout. */
struct json *print_json_begin(void);
void print_json_end(struct json *json);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return 100 * (double)part / (double)MAX(whole, 1);
}

static inline uint64_t share_of(uint64_t whole, double percent)
{
	return (uint64_t)((double)whole * percent / 100);
}
