/* The functions of values.h that print decoded values. */
#include "base/escape.h"
#include "calls/values/values.h"

static void print_plain(struct output *out, const char *text, const char *also)
{
	const char *end = text;
	while (*end >= ' ' && *end <= '~' && (!*also || !strchr(also, *end)))
		end++;
	char *plain = *end ? escape_plain(text, also) : NULL;
	output_text(out, plain ? plain : text);
	free(plain);
}

void value_print(struct output *out, const struct value *value)
{
	bool quoted = value->kind == VALUE_STRING;
	output_write(out, "\"", quoted);
	print_plain(out, value->text, quoted ? "\"" : "");
	output_write(out, "\"", quoted);
}

void value_print_named(struct output *out, const struct value *value)
{
	print_plain(out, value->name, "");
	output_text(out, "=");
	value_print(out, value);
}

void values_print_arguments(struct output *out, const struct value_list *list)
{
	vec_each (value, &list->arguments) {
		output_text(out, value > list->arguments.items ? ", " : "");
		value_print_named(out, value);
	}
}

char *values_describe(const struct call_values *values)
{
	struct value_list list = { 0 };
	struct output out = { 0 };
	if (!values_decode(values, &list))
		return NULL;
	output_text(&out, "(");
	values_print_arguments(&out, &list);
	output_text(&out, list.result.name ? ") = " : ")");
	if (list.result.name)
		value_print(&out, &list.result);
	output_write(&out, "", 1);
	value_list_free(&list);
	return (char *)out.pending.items;
}

void value_print_json(struct json *json, const char *key, const struct value *value)
{
	if (value->kind >= VALUE_STRING)
		json_string(json, key, value->text);
	else
		json_literal(json, key, value->text);
}

void value_print_json_member(struct json *json, const struct value *value)
{
	struct piece key = json_quote(value->name, true);
	key.text[key.size - 1] = '\0';
	value_print_json(json, key.text + 1, value);
	free(key.text);
}

void values_print_json_arguments(struct json *json, const char *key, const struct value_list *list)
{
	json_object(json, key);
	vec_each (value, &list->arguments)
		value_print_json_member(json, value);
	json_end(json);
}

void values_print_json(struct json *json, const struct value_list *list)
{
	if (!list) {
		json_null(json, "arguments");
		json_null(json, "result");
		return;
	}
	values_print_json_arguments(json, "arguments", list);
	value_print_json(json, "result", &list->result);
}
