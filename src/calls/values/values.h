/* The arguments and the result that `fluoro record --args` kept for a call. The engine hands them
 * to a sink as they were recorded, and this decodes them into names and text. That text comes from
 * the traced program, so whatever prints it must escape it. */
#pragma once

#include "base/json.h"
#include "format/capture.h"
#include "trace/catalog.h"

struct call_values {
	const struct layout *layout;        /* NULL if there are none */
	byte_vec payloads[CAPTURE_MOMENTS]; /* empty if that end of the call is not in the trace */
};

enum value_kind {
	VALUE_NULL, /* it could not be read */
	VALUE_INTEGER,
	VALUE_REAL,
	VALUE_BOOLEAN,
	VALUE_STRING, /* ends in "..." if it was cut */
	VALUE_WORDS,  /* an enumerator, an address, a struct, or a number that JSON lacks */
};

struct value {
	const char *name; /* of the parameter, or the expression as it was typed */
	enum value_kind kind;
	const char *text; /* for the first four kinds, as JSON has it */
};

/* All zeros is empty, and it can be used again and again. */
struct value_list {
	VEC(struct value) arguments;
	struct value result; /* its name is NULL if none was asked for */
	struct output texts;
};

/* Replaces the content of `to`. */
void call_values_copy(struct call_values *to, const struct call_values *from);
void call_values_free(struct call_values *values);

/* Replaces the content of `out`. `values` may be NULL, or have no layout: that gives false. */
bool values_decode(const struct call_values *values, struct value_list *out);
/* The value with this name, which may lack its form; or NULL. */
const struct value *values_find(const struct value_list *list, const char *name);
void value_list_free(struct value_list *list);

/* These three write printable text: `"abc"`, `key="abc"`, and `key="abc", size=3`. */
void value_print(struct output *out, const struct value *value);
void value_print_named(struct output *out, const struct value *value);
void values_print_arguments(struct output *out, const struct value_list *list);
/* `(key="abc") = 0`, for the caller to free; NULL if there are no values. */
char *values_describe(const struct call_values *values);

void value_print_json(struct json *json, const char *key, const struct value *value);
/* With its own name for the key. */
void value_print_json_member(struct json *json, const struct value *value);
void values_print_json_arguments(struct json *json, const char *key, const struct value_list *list);
/* The members "arguments" and "result", which are null for a NULL `list`. */
void values_print_json(struct json *json, const struct value_list *list);
