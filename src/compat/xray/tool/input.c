#include "compat/xray/tool/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <demangle.h>

#include "base/escape.h"
#include "base/units.h"
#include "object/demangle.h"
#include "reader/reader.h"

enum { ERROR_LINE_LIMIT = 10000 };

bool fail_because(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;
	va_start(args, format);
	char *line = xvasprintf(format, args);
	va_end(args);
	error_set(err, cause.kind, "%s\n%s", line, cause.text);
	free(line);
	return false;
}

static uint32_t add_function(struct xray_namer *namer, int32_t id)
{
	struct tool_input *input = (struct tool_input *)namer;
	uint64_t found = map_get(&input->by_id, (uint32_t)id);
	if (found)
		return (uint32_t)found - 1;
	uint32_t function =
		catalog_add_named(&input->catalog, (struct function){ 0 }, xasprintf("#%d", id));
	vec_extend(&input->functions, (size_t)function + 1);
	input->functions.items[function].from_log = true;
	input->functions.items[function].id = id;
	map_put(&input->by_id, (uint32_t)id, function + 1);
	return function;
}

bool input_open_map(struct tool_input *input, const char *map_path, struct error *err)
{
	struct error ignored; /* only an ELF file can name a stripped recording of Fluoro's */
	if (!map_path || !*map_path)
		return true;
	if (reader_give_binary(&input->enricher, map_path, &ignored))
		input->catalog.enricher = &input->enricher;
	return xray_map_open(map_path, &input->map, err) ||
	       fail_because(err, "Cannot open instrumentation map '%s'", map_path);
}

void input_free(struct tool_input *input)
{
	if (input->log)
		trace_close(&input->log->trace);
	vec_each (function, &input->functions)
		free(function->name);
	vec_free(&input->functions);
	map_free(&input->by_id);
	catalog_free(&input->catalog);
	xray_map_close(&input->map);
	enricher_free(&input->enricher);
}

bool input_load(struct tool_input *input, const char *path, struct error *err)
{
	input->namer.add = add_function;
	if (!input->log)
		input->log = xray_log_create(&input->catalog, &input->namer);
	if (access(path, R_OK))
		return fail(err, ERROR_OS, "%s", strerror(errno));
	return xray_log_load(input->log, path, err) &&
	       (input->log->format != XRAY_FORMAT_PROFILE ||
		fail(err, ERROR_CORRUPT,
		     "It is a profile, which holds no records; 'fluoro report -m BINARY' reads "
		     "it."));
}

bool input_open(struct tool_input *input, const char *path, struct error *err)
{
	if (input->log)
		trace_close(&input->log->trace);
	input->log = NULL;
	return input_load(input, path, err);
}

static void print_warnings(const char *path, string_vec *warnings)
{
	vec_each (warning, warnings) {
		fputs("llvm-xray: warning: ", stderr);
		if (path) {
			escape_print(stderr, path);
			fputs(": ", stderr);
		}
		escape_print(stderr, *warning);
		putc('\n', stderr);
	}
	strings_free(warnings);
	fflush(stderr);
}

void input_warn_of_map(const struct tool_input *input)
{
	string_vec warnings = { 0 };
	bool names_missing = false;
	vec_each (function, &input->catalog.functions)
		names_missing |= !function->named && *function->object;
	if (names_missing)
		enricher_warn(&input->enricher, true, &warnings);
	print_warnings(NULL, &warnings);
}

void input_print_warnings(struct tool_input *input)
{
	struct trace *trace = &input->log->trace;
	if (input->errors_unshown)
		trace_warn(trace, "%s more exit%s had no matching entry",
			   units_count(input->errors_unshown).text, plural(input->errors_unshown));
	input->errors_unshown = 0;
	print_warnings(trace->path, &trace->warnings);
}

static bool is_from_log(const struct tool_input *input, uint32_t function)
{
	return function < input->functions.count && input->functions.items[function].from_log;
}

int32_t input_id(const struct tool_input *input, uint32_t function)
{
	return is_from_log(input, function) ? input->functions.items[function].id
					    : (int32_t)function + 1;
}

struct xray_function *input_map_entry(const struct tool_input *input, uint32_t function)
{
	return is_from_log(input, function)
		       ? xray_map_function(&input->map, input->functions.items[function].id)
		       : NULL;
}

/* LLVM closes nested templates with ">>". */
static char *close_up_brackets(char *name)
{
	char *to = name;
	for (const char *from = name; *from; from++)
		if (*from != ' ' || to == name || to[-1] != '>' || from[1] != '>')
			*to++ = *from;
	*to = '\0';
	return name;
}

char *input_symbol_name(const struct xray_function *function, bool demangled)
{
	if (!function->symbol)
		return xasprintf("@(%" PRIx64 ")", function->address);
	char *name = demangled
			     ? cplus_demangle(function->symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI)
			     : NULL;
	if (demangled && !name)
		name = demangle_simplified(function->symbol);
	return name ? close_up_brackets(name) : xstrdup(function->symbol);
}

const char *input_name(struct tool_input *input, uint32_t function)
{
	const struct xray_function *entry = input_map_entry(input, function);
	if (!entry)
		return catalog_name(&input->catalog, function);
	char **name = &input->functions.items[function].name;
	if (!*name)
		*name = input_symbol_name(entry, input->demangle);
	return *name;
}

bool input_may_report(struct tool_input *input)
{
	bool within_limit = input->error_lines++ < ERROR_LINE_LIMIT;
	input->errors_unshown += !within_limit;
	return within_limit;
}

void input_print_stacks(struct tool_input *input, const struct engine *engine, bool as_account)
{
	const struct trace *trace = &input->log->trace;
	input->error_lines += trace->threads.count;
	for (uint32_t thread = 0, depth; thread < trace->threads.count; thread++) {
		if (!xray_stack_depth(engine, thread, &depth))
			continue;
		fprintf(stderr, "Thread ID: %u\n%s", trace->threads.items[thread].tid,
			as_account && !depth ? "  (empty stack)\n" : "");
		input->error_lines += depth;
		for (; depth; depth--) {
			fprintf(stderr, "%s#%u\t", as_account ? "  " : "", depth);
			escape_print(stderr,
				     input_name(input, xray_stack_function(engine, thread, depth)));
			putc('\n', stderr);
		}
	}
}
