/* What the commands read: a map, and logs whose functions it names. */
#pragma once

#include "compat/xray/formats/log.h"
#include "compat/xray/formats/rules.h"
#include "compat/xray/maps/map.h"

struct known_function {
	bool from_log; /* otherwise from a Fluoro trace, which has its name */
	int32_t id;
	char *name;
};

struct input {
	struct xray_namer namer;
	struct xray_map map;
	struct catalog catalog;
	VEC(struct known_function) functions; /* like the catalog's */
	struct map by_id;
	bool demangle;
	struct xray_log *log;
	uint64_t error_lines, errors_unshown;
};

/* `map_path` may be NULL. Free the input whatever the result. */
bool input_init(struct input *input, const char *map_path, struct error *err);
void input_free(struct input *input);
/* Starts afresh on a file. The error is the cause alone. */
bool input_open(struct input *input, const char *path, struct error *err);
/* Goes on to another file, with the same threads. */
bool input_load(struct input *input, const char *path, struct error *err);
/* Says what the log lacked, and how many errors were not shown. */
void input_print_warnings(struct input *input);

/* These take a function's place in the catalog. */
int32_t input_id(const struct input *input, uint32_t function);
/* As it is, so still to be escaped. */
const char *input_name(struct input *input, uint32_t function);
/* NULL for a function that is not in the map. */
struct xray_function *input_map_entry(const struct input *input, uint32_t function);
/* The name of a function in a map, for the caller to free. */
char *input_symbol_name(const struct xray_function *function, bool demangle);

/* Whether to report one more exit with no entry. Each report lists whole stacks, so without a
 * limit the output could grow with the square of the log. */
bool input_may_report(struct input *input);
/* On standard error: the open calls of every thread, as `account` or as `graph` lists them. */
void input_print_stacks(struct input *input, const struct engine *engine, bool as_account);

/* Puts a line in front of the error's text. Always false. */
__attribute__((format(printf, 2, 3))) bool fail_because(struct error *err, const char *format, ...);
