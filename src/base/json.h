/* The JSON writer. It places commas and line breaks, and escapes strings.
 *
 *     struct output out = { .file = stdout };
 *     struct json json = { .out = &out, .readable = true };
 *     json_object(&json, NULL);
 *     json_uint(&json, "calls", 3);
 *     json_end(&json);
 *     output_finish(&out);
 *
 * `key` names a member of an object, and is written as it is. Anywhere else it is NULL. */
#pragma once

#include "base/output.h"
#include "base/put.h"

/* Set the first three members and zero the rest. Containers nest at most 64 deep. */
struct json {
	struct output *out;
	/* Adds spaces, and gives each value of the two outer containers a line of its own. */
	bool readable;
	/* Spells control characters as the text \xNN, so that a viewer shows them. Otherwise they
	 * reach the reader unchanged. Bytes that are not UTF-8 always become \xNN. */
	bool shows_controls;

	bool needs_comma, needs_line;
	unsigned depth;
	uint64_t arrays; /* a bit for each open container, the innermost lowest: set for an array */
};

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* Closes the innermost object or array. A newline follows the outermost. */
void json_end(struct json *json);
/* Makes the next value start a new line. */
void json_line(struct json *json);

/* A NULL `text` is written as null. */
void json_string(struct json *json, const char *key, const char *text);
void json_uint(struct json *json, const char *key, uint64_t number);
/* Null if it is below the resolution. */
void json_duration(struct json *json, const char *key, uint64_t ns, uint64_t resolution);
void json_uint_array(struct json *json, const char *key, const uint64_t *numbers, size_t count);
void json_int(struct json *json, const char *key, int64_t number);
/* Infinity and NaN are written as null. */
void json_real(struct json *json, const char *key, double number, int decimals);
void json_bool(struct json *json, const char *key, bool value);
/* `text` is JSON already, such as a number. */
void json_literal(struct json *json, const char *key, const char *text);
void json_null(struct json *json, const char *key);
void json_strings(struct json *json, const char *key, const string_vec *texts);

/* For loops that write millions of values: json_quote escapes a string once, with its quotes, and
 * the caller frees it. json_reserve starts an element of an array, and returns room for `size`
 * bytes. The caller fills it with base/put.h and calls output_commit. */
struct piece json_quote(const char *text, bool shows_controls);

static inline char *json_reserve(struct json *json, size_t size)
{
	char *to = output_reserve(json->out, size + 1);
	*to = ',';
	to += json->needs_comma;
	json->needs_comma = true;
	return to;
}
