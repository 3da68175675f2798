#include "base/json.h"

#include <math.h>

#include "base/escape.h"

/* In readable JSON, values down to this depth have lines of their own. */
enum { LINE_DEPTH = 2 };

/* One byte takes at most six, as in \u001b. */
static size_t quoted_size_limit(const char *text)
{
	return 6 * strlen(text) + sizeof "\"\"";
}

static char *put_quoted(char *to, const char *text, bool shows_controls)
{
	*to++ = '"';
	for (const char *end = text + strlen(text); text < end;) {
		wchar_t c;
		size_t length = escape_decode(text, (size_t)(end - text), &c);
		bool is_control = escape_is_control(c);
		if (!length || (is_control && shows_controls)) {
			to += sprintf(to, "\\\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (c == '"' || c == '\\')
			*to++ = '\\';
		to = is_control ? to + sprintf(to, "\\u%04x", (unsigned)c)
				: mempcpy(to, text, length);
		text += length;
	}
	return put_literal(to, "\"");
}

struct piece json_quote(const char *text, bool shows_controls)
{
	char *quoted = xmalloc(quoted_size_limit(text));
	*put_quoted(quoted, text, shows_controls) = '\0';
	return piece_of(xrealloc(quoted, strlen(quoted) + 1));
}

static void break_line(struct json *json)
{
	output_text(json->out, "\n");
	for (unsigned level = 0; json->readable && level < json->depth; level++)
		output_text(json->out, "  ");
}

/* Writes all that comes before a value, and returns room for `size` bytes of it. */
static char *begin_value(struct json *json, const char *key, size_t size)
{
	output_write(json->out, ",", json->needs_comma);
	if (json->needs_line || (json->readable && json->depth && json->depth <= LINE_DEPTH))
		break_line(json);
	else if (json->readable && json->needs_comma)
		output_text(json->out, " ");
	json->needs_comma = true;
	json->needs_line = false;
	char *to = output_reserve(json->out, size + (key ? strlen(key) + sizeof "\"\": " : 0));
	return key ? stpcpy(stpcpy(put_literal(to, "\""), key), json->readable ? "\": " : "\":")
		   : to;
}

static void write_word(struct json *json, const char *key, const char *word)
{
	output_commit(json->out, stpcpy(begin_value(json, key, strlen(word) + 1), word));
}

static void open_container(struct json *json, const char *key, bool is_array)
{
	write_word(json, key, is_array ? "[" : "{");
	json->arrays = json->arrays << 1 | is_array;
	json->depth++;
	json->needs_comma = false;
}

void json_object(struct json *json, const char *key)
{
	open_container(json, key, false);
}

void json_array(struct json *json, const char *key)
{
	open_container(json, key, true);
}

void json_end(struct json *json)
{
	json->depth--;
	if (json->needs_line || (json->readable && json->needs_comma && json->depth < LINE_DEPTH))
		break_line(json);
	output_text(json->out, json->arrays & 1 ? "]" : "}");
	output_write(json->out, "\n", !json->depth);
	json->arrays >>= 1;
	json->needs_comma = json->depth > 0;
	json->needs_line = false;
}

void json_line(struct json *json)
{
	json->needs_line = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		output_commit(json->out, put_quoted(begin_value(json, key, quoted_size_limit(text)),
						    text, json->shows_controls));
	else
		json_null(json, key);
}

void json_uint(struct json *json, const char *key, uint64_t number)
{
	output_commit(json->out, put_number(begin_value(json, key, NUMBER_SIZE_LIMIT), number));
}

void json_duration(struct json *json, const char *key, uint64_t ns, uint64_t resolution)
{
	if (ns < resolution)
		json_null(json, key);
	else
		json_uint(json, key, ns);
}

void json_uint_array(struct json *json, const char *key, const uint64_t *numbers, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_uint(json, NULL, numbers[i]);
	json_end(json);
}

void json_int(struct json *json, const char *key, int64_t number)
{
	write_word(json, key, number < 0 ? "-" : "");
	output_commit(json->out, put_number(output_reserve(json->out, NUMBER_SIZE_LIMIT),
					    number < 0 ? -(uint64_t)number : (uint64_t)number));
}

void json_real(struct json *json, const char *key, double number, int decimals)
{
	write_word(json, key, isfinite(number) ? "" : "null");
	if (isfinite(number))
		output_print(json->out, "%.*f", decimals, number);
}

void json_bool(struct json *json, const char *key, bool value)
{
	write_word(json, key, value ? "true" : "false");
}

void json_literal(struct json *json, const char *key, const char *text)
{
	write_word(json, key, text);
}

void json_null(struct json *json, const char *key)
{
	write_word(json, key, "null");
}

void json_strings(struct json *json, const char *key, const string_vec *texts)
{
	json_array(json, key);
	vec_each (text, texts)
		json_string(json, NULL, *text);
	json_end(json);
}
