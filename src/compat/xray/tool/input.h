/* What the subcommands read: an optional instrumentation map, and logs whose functions it names.
 * This module loads both with llvm-xray's error messages, and gives the id and the name of each
 * function in the catalog. */
#pragma once

#include "compat/xray/formats/open.h"
#include "compat/xray/formats/rules.h"
#include "compat/xray/maps/map.h"
#include "object/enrich.h"

struct log_function {
	bool from_log; /* otherwise from a Fluoro trace, which has its name */
	int32_t id;
	char *name;
};

struct tool_input {
	struct xray_namer namer;
	struct xray_map map;
	struct catalog catalog;
	struct enricher enricher;
	VEC(struct log_function) functions; /* by index in the catalog */
	struct map by_id;
	bool demangle;
	struct xray_log *log;
	uint64_t error_lines, errors_unshown;
};

/* Does nothing if `map_path` is NULL or empty. */
bool input_open_map(struct tool_input *input, const char *map_path, struct error *err);
void input_free(struct tool_input *input);
/* Starts a new log. The error gives only the cause; the caller adds its own first line. */
bool input_open(struct tool_input *input, const char *path, struct error *err);
/* Continues the log with another file, keeping its threads. */
bool input_load(struct tool_input *input, const char *path, struct error *err);
/* Prints the warnings about the log, and how many errors were not shown. */
void input_print_warnings(struct tool_input *input);
/* After all reading: warns if the map could not name a stripped recording of Fluoro's. */
void input_warn_of_map(const struct tool_input *input);

/* These take a function's index in the catalog. */
int32_t input_id(const struct tool_input *input, uint32_t function);
/* The name is not escaped. */
const char *input_name(struct tool_input *input, uint32_t function);
/* NULL for a function that is not in the map. */
struct xray_function *input_map_entry(const struct tool_input *input, uint32_t function);
/* The name of a function in a map, for the caller to free. */
char *input_symbol_name(const struct xray_function *function, bool demangle);

/* Whether to report one more exit with no entry. Each report lists whole stacks, so without a
 * limit the output could grow with the square of the log. */
bool input_may_report(struct tool_input *input);
/* On standard error: the open calls of every thread, as `account` or as `graph` lists them. */
void input_print_stacks(struct tool_input *input, const struct engine *engine, bool as_account);

/* Puts a line in front of the error's text. Always false. */
__attribute__((format(printf, 2, 3))) bool fail_because(struct error *err, const char *format, ...);
