#include "compat/xray/tool/options.h"

#include <errno.h>
#include <limits.h>

struct option_parser {
	const struct subcommand *command;
	const char *program;
	char **argv;
	int next;
	struct tool_arguments *out;
};

static bool is_named(const char *name, const char *text, size_t length)
{
	return name && strlen(name) == length && !memcmp(name, text, length);
}

static const struct tool_option *find_option(const struct option_parser *parser, const char *text,
					     size_t length)
{
	for (const struct tool_option *option = parser->command->options; option->name; option++)
		if (is_named(option->name, text, length) || is_named(option->alias, text, length))
			return option;
	return NULL;
}

static int find_choice(const char *const *choices, const char *text)
{
	for (int i = 0; choices[i]; i++)
		if (!strcmp(choices[i], text))
			return i;
	return -1;
}

static bool parse_value(const struct tool_option *option, const char *text,
			struct option_value *out, struct error *err)
{
	static const char *const truths[] = { "false", "true", "FALSE", "TRUE", "False",
					      "True",  "0",    "1",     NULL };
	char *end;
	long number;
	switch (option->kind) {
	case OPTION_BOOL:
		number = *text ? find_choice(truths, text) : 1;
		out->number = (int)number % 2;
		return number >= 0 ||
		       fail(err, ERROR_USAGE,
			    "'%s' is invalid value for boolean argument! Try 0 or 1", text);
	case OPTION_INTEGER:
		errno = 0;
		number = strtol(text, &end, 0);
		out->number = (int)number;
		return (!errno && *text && !*end && number >= INT_MIN && number <= INT_MAX) ||
		       fail(err, ERROR_USAGE, "'%s' value invalid for integer argument!", text);
	case OPTION_CHOICE:
		out->number = find_choice(option->choices, text);
		return out->number >= 0 ||
		       fail(err, ERROR_USAGE, "Cannot find option named '%s'!", text);
	default:
		out->text = text;
		return true;
	}
}

/* `name` is the option as it was spelled. After it comes "=VALUE", or else no value. */
static bool take_option(struct option_parser *parser, const char *name, size_t length,
			struct error *err)
{
	const struct tool_option *option = find_option(parser, name, length);
	const char *rest = name[length] == '=' ? name + length : "";
	struct option_value *value = &parser->out->values[option - parser->command->options];
	struct error cause;
	const char *text = *rest ? rest + 1 : "";
	value->position = parser->next;
	if (!*rest && option->kind != OPTION_BOOL)
		text = parser->argv[parser->next] ? parser->argv[parser->next++] : NULL;
	if (!text)
		return fail(err, ERROR_USAGE, "for the %s%.*s option: requires a value!",
			    length > 1 ? "--" : "-", (int)length, name);
	return parse_value(option, text, value, &cause) ||
	       fail(err, ERROR_USAGE, "for the --%s option: %s", option->name, cause.text);
}

static bool is_group(const struct option_parser *parser, const char *letters, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		const struct tool_option *option = find_option(parser, letters + i, 1);
		if (!option)
			return false;
		if (option->kind != OPTION_BOOL)
			break;
	}
	return length;
}

/* The option that the text begins, taking "_" and "-" as equal: subcommands differ in that. */
static const char *near_miss(const struct option_parser *parser, const char *text, size_t length)
{
	for (const struct tool_option *option = parser->command->options; option->name; option++) {
		size_t same = 0;
		while (same < length && option->name[same] &&
		       (option->name[same] == text[same] ||
			(strchr("-_", option->name[same]) && strchr("-_", text[same]))))
			same++;
		if (same > 2 && same == length)
			return option->name;
	}
	return NULL;
}

static bool take_general_option(struct option_parser *parser, const char *name, size_t length)
{
	static const char *const helps[] = {
		"h", "help", "help-hidden", "help-list", "help-list-hidden", NULL
	};
	if (find_choice(helps, name) >= 0)
		return parser->out->help = true;
	if (!strcmp(name, "version"))
		return parser->out->version = true;
	return is_named("color", name, length);
}

static bool take_argument(struct option_parser *parser, const char *argument, struct error *err)
{
	const char *name = argument + (argument[1] == '-' ? 2 : 1);
	size_t length = strcspn(name, "=");
	if (find_option(parser, name, length))
		return take_option(parser, name, length, err);
	if (take_general_option(parser, name, length))
		return true;
	if (!is_group(parser, name, length)) {
		const char *meant = near_miss(parser, name, length);
		return fail(
			err, ERROR_USAGE,
			"Unknown command line argument '%s'.  Try: '%s --help'%s%s%s%s%s", argument,
			parser->program, meant ? "\n" : "", meant ? lbasename(parser->program) : "",
			meant ? ": Did you mean '--" : "", meant ? meant : "", meant ? "'?" : "");
	}
	for (size_t i = 0; i < length; i++) {
		if (i + 1 < length && find_option(parser, name + i, 1)->kind != OPTION_BOOL)
			return fail(err, ERROR_USAGE,
				    "for the -%c option: may not occur within a group!", name[i]);
		if (!take_option(parser, name + i, 1, err))
			return false;
	}
	return true;
}

bool options_parse(const struct subcommand *command, const char *program, char **argv,
		   struct tool_arguments *out, struct error *err)
{
	struct option_parser parser = { command, program, argv, 0, out };
	*out = (struct tool_arguments){ 0 };
	for (size_t i = 0; command->options[i].name; i++)
		out->values[i].number = command->options[i].initial;
	for (bool only_files = false; argv[parser.next] && !out->help && !out->version;) {
		const char *argument = argv[parser.next++];
		if (only_files || argument[0] != '-' || !argument[1])
			vec_push(&out->files, argument);
		else if (!strcmp(argument, "--"))
			only_files = true;
		else if (!take_argument(&parser, argument, err))
			return false;
	}
	size_t count = out->files.count;
	if (out->help || out->version ||
	    (count >= command->least_files && count <= command->most_files))
		return true;
	return fail(err, ERROR_USAGE, "%s\nUsage: %s %s [options] %s",
		    count < command->least_files
			    ? "Not enough positional command line arguments specified!"
			    : "Too many positional arguments specified!",
		    program, command->name, command->files);
}

void options_print_help(const struct subcommand *command, const char *program)
{
	static const char *const placeholders[] = { "", "=FILE", "=N", "=" };
	printf("OVERVIEW: XRay Tools\n\nSUBCOMMAND '%s': %s\n\nUSAGE: %s %s [options] %s\n\n"
	       "OPTIONS:\n",
	       command->name, command->summary, program, command->name, command->files);
	for (const struct tool_option *option = command->options; option->name; option++) {
		printf("  %s%s%s--%s%s", option->alias ? "-" : "",
		       option->alias ? option->alias : "", option->alias ? ", " : "", option->name,
		       placeholders[option->kind]);
		for (size_t i = 0; option->choices && option->choices[i]; i++)
			printf("%s%s", i ? "|" : "", option->choices[i]);
		printf("\n        %s", option->help);
		if (option->choices)
			printf(" (default: %s)", option->choices[option->initial]);
		putchar('\n');
	}
}
