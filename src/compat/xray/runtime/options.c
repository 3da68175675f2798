#include "compat/xray/runtime/options.h"

#include "compat/xray/runtime/say.h"
#include "runtime/sys/sys.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { NAME_SIZE = 64, INCLUDE_DEPTH_LIMIT = 8, INCLUDE_SIZE_LIMIT = 1 << 20, DIGIT_LIMIT = 18 };

struct settings_parser {
	const struct runtime_option *table;
	const char *source;
	unsigned depth;
	struct text *unknown; /* the names that are not in the table */
};

struct option_setting {
	char name[NAME_SIZE], value[OPTION_TEXT_SIZE];
	const char *fault; /* NULL if it is well formed */
};

static void parse(struct settings_parser parser, const char *text);

static bool is_separator(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == ',' || c == ':';
}

/* False if it had to be cut. */
static bool copy_span(const char *from, const char *end, char *to, size_t capacity)
{
	size_t size = MIN((size_t)(end - from), capacity - 1);
	memcpy(to, from, size);
	to[size] = '\0';
	return from + size == end;
}

/* Returns what follows the item. */
static const char *read_item(const char *at, struct option_setting *out)
{
	const char *start = at;
	while (*at && *at != '=' && !is_separator(*at))
		at++;
	copy_span(start, at, out->name, sizeof out->name);
	out->fault = *at == '=' ? NULL : "it has no '='";
	if (out->fault)
		return at;
	at++;
	const char *quote = *at == '\'' || *at == '"' ? at++ : NULL;
	for (start = at; *at && (quote ? *at != *quote : !is_separator(*at));)
		at++;
	if (!copy_span(start, at, out->value, sizeof out->value))
		out->fault = "its value is too long";
	if (quote && !*at)
		out->fault = "its quote is not closed";
	return quote && *at ? at + 1 : at;
}

static bool parse_flag(const char *value, bool *out)
{
	static const char *const words[] = { "0", "1", "no", "yes", "false", "true" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (text_equal(value, words[i])) {
			*out = i % 2;
			return true;
		}
	}
	return false;
}

static bool parse_number(const char *value, int64_t *out)
{
	const char *digits = value + (*value == '-' || *value == '+');
	size_t count = 0;
	while (digits[count] >= '0' && digits[count] <= '9')
		count++;
	if (!count || count > DIGIT_LIMIT || digits[count])
		return false;
	*out = (int64_t)text_number(digits) * (*value == '-' ? -1 : 1);
	return true;
}

/* This and `apply` return what is wrong, or NULL. */
static const char *include(struct settings_parser parser, const char *path, bool optional)
{
	if (parser.depth == INCLUDE_DEPTH_LIMIT)
		return "files include each other too deeply";
	int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return optional && fd == -ENOENT ? NULL : sys_error_text(fd);
	char *text = sys_allocate(INCLUDE_SIZE_LIMIT);
	long size = text ? sys(SYS_read, fd, text, INCLUDE_SIZE_LIMIT) : -ENOMEM;
	sys_close(fd);
	if (size == INCLUDE_SIZE_LIMIT)
		size = -EFBIG;
	if (size > 0)
		parse((struct settings_parser){ parser.table, path, parser.depth + 1,
						parser.unknown },
		      text);
	sys_unmap(text, INCLUDE_SIZE_LIMIT);
	return size < 0 ? sys_error_text(size) : NULL;
}

static const char *apply(struct settings_parser parser, const struct option_setting *item)
{
	bool optional = text_equal(item->name, "include_if_exists");
	if (optional || text_equal(item->name, "include"))
		return include(parser, item->value, optional);
	const struct runtime_option *option = parser.table;
	while (option->name && !text_equal(option->name, item->name))
		option++;
	if (option->flag)
		return parse_flag(item->value, option->flag) ? NULL : "it must be true or false";
	if (option->number)
		return parse_number(item->value, option->number) ? NULL
								 : "it must be a decimal number";
	if (option->text)
		memcpy(option->text, item->value, text_length(item->value) + 1);
	else
		text_add_all(parser.unknown, TEXT_PARTS(" ", item->name));
	return NULL;
}

static void parse(struct settings_parser parser, const char *text)
{
	if (text_after(text, BYTE_ORDER_MARK))
		text = text_after(text, BYTE_ORDER_MARK);
	while (*text) {
		if (is_separator(*text)) {
			text++;
			continue;
		}
		struct option_setting item;
		text = read_item(text, &item);
		const char *fault = item.fault ? item.fault : apply(parser, &item);
		if (fault)
			say("ignoring '", item.name, "' in ", parser.source, ": ", fault);
	}
}

void options_parse(const struct runtime_option *table, const char *source, const char *text)
{
	char names[800];
	struct text unknown = text_in(names, sizeof names);
	if (text)
		parse((struct settings_parser){ table, source, 0, &unknown }, text);
	if (*names)
		say_progress("XRay: unknown options in ", source, ":", names);
}

void options_show(const struct runtime_option *table)
{
	for (const struct runtime_option *option = table; option->name; option++) {
		char value[24];
		struct text text = text_in(value, sizeof value);
		if (option->flag)
			text_add(&text, *option->flag ? "true" : "false");
		if (option->number) {
			int64_t number = *option->number;
			text_add(&text, number < 0 ? "-" : "");
			text_add_number(&text, (uint64_t)(number < 0 ? -number : number));
		}
		say("  ", option->name, "=", option->text ? option->text : value);
	}
}
