#include "cli/command.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>

enum { FIRST_LONG_OPTION = 256 };

bool flag_has_choices(const struct flag *flag)
{
	return flag->value && islower((unsigned char)*flag->value);
}

/* -1 if `value` is not among the choices. */
static int choice_index(const char *choices, const char *value)
{
	for (int index = 0;; index++) {
		size_t length = strcspn(choices, "|");
		if (length == strlen(value) && !strncmp(choices, value, length))
			return index;
		if (!choices[length])
			return -1;
		choices += length + 1;
	}
}

static bool take_option(struct args *args, int option, struct error *err)
{
	const struct flag *flags = args->command->flags, *flag = flags;
	while (flag->letter != option && flag - flags != option - FIRST_LONG_OPTION)
		flag++;
	args->values[flag - flags] = flag->value ? optarg : "";
	vec_push(&args->given,
		 (struct given_flag){ (unsigned)(flag - flags), optarg, args->count });
	if (flag_has_choices(flag) && choice_index(flag->value, optarg) < 0)
		return fail(err, ERROR_USAGE, "--%s takes %s, not '%s'", flag->name, flag->value,
			    optarg);
	return true;
}

/* What getopt gives for an operand, which is moved to the front of those that it has passed. */
enum { OPERAND = 1 };

bool args_parse(const struct command *command, int argc, char **argv, struct args *out, bool *help,
		struct error *err)
{
	struct option options[FLAG_LIMIT + 2] = { { "help", no_argument, NULL, 'h' } },
					   *next = options + 1;
	char letters[2 * FLAG_LIMIT + 4];
	char *end = stpcpy(letters, command->style == OPERANDS_LAST ? "+:h" : "-:h");
	*out = (struct args){ .command = command, .operands = argv + 1 };
	*help = false;
	flags_each (flag, command) {
		*next++ = (struct option){ flag->name, flag->value != NULL, NULL,
					   FIRST_LONG_OPTION + (int)(flag - command->flags) };
		if (flag->letter)
			end += sprintf(end, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	for (int option; command->style != OPERANDS_ONLY &&
			 (option = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
		if (option == '?' && isgraph(optopt & 0xff) && optopt < FIRST_LONG_OPTION)
			return fail(err, ERROR_USAGE, "%s has no option -%c", command->name,
				    optopt);
		if (option == '?')
			return fail(err, ERROR_USAGE, "%s has no option %s", command->name,
				    argv[optind - 1]);
		if (option == ':')
			return fail(err, ERROR_USAGE, "%s needs a value", argv[optind - 1]);
		if (option == OPERAND)
			out->operands[out->count++] = optarg;
		else if (option == 'h')
			*help = true;
		else if (!take_option(out, option, err))
			return false;
	}
	while (optind < argc)
		out->operands[out->count++] = argv[optind++];
	out->operands[out->count] = NULL;
	return true;
}

void command_print_help(FILE *out, const struct command *command)
{
	enum { HELP_COLUMN = 28 };
	fprintf(out, "Usage: fluoro %s %s%s\n\n%s.\n", command->name,
		command->flags ? "[OPTIONS] " : "", command->operands, command->summary);
	const char *heading = "Options";
	bool is_own = true;
	flags_each (flag, command) {
		ptrdiff_t row = flag - command->flags;
		if (command->headings[row])
			heading = command->headings[row];
		else if (is_own && row >= OWN_FLAG_LIMIT)
			heading = "What to read";
		if (heading)
			fprintf(out, "\n%s:\n", heading);
		heading = NULL;
		is_own = row < OWN_FLAG_LIMIT;
		int width = flag->letter ? fprintf(out, "  -%c, ", flag->letter)
					 : fprintf(out, "      ");
		width += fprintf(out, "--%s %s", flag->name, flag->value ? flag->value : "");
		if (width >= HELP_COLUMN)
			putc('\n', out);
		fprintf(out, "%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : HELP_COLUMN, "",
			flag->help);
	}
	fprintf(out, "\nExample:\n  %s\n", command->example);
}

unsigned args_choice(const struct args *args, unsigned flag)
{
	const char *value = args->values[flag];
	return value ? (unsigned)choice_index(args->command->flags[flag].value, value) : 0;
}

static bool refuse(const struct args *args, unsigned flag, const char *wanted, struct error *err)
{
	return fail(err, ERROR_USAGE, "--%s takes %s, not '%s'", args->command->flags[flag].name,
		    wanted, args->values[flag]);
}

bool args_count(const struct args *args, unsigned flag, uint32_t *out, struct error *err)
{
	const char *value = args->values[flag];
	char *end;
	if (!value)
		return true;
	unsigned long long count = strtoull(value, &end, 10);
	if (!isdigit((unsigned char)*value) || *end)
		return refuse(args, flag, "a whole number", err);
	*out = count ? (uint32_t)MIN(count, UINT32_MAX) : UINT32_MAX;
	return true;
}

bool args_size(const struct args *args, unsigned flag, uint64_t *out, struct error *err)
{
	const char *value = args->values[flag], *units = "KMG";
	char *end;
	if (!value)
		return true;
	unsigned long long size = strtoull(value, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	if (!isdigit((unsigned char)*value) || size >> 33 || !size ||
	    (*end && (!unit || (end[1] && strcasecmp(end + 1, "B") != 0))))
		return refuse(args, flag, "a size such as 64M", err);
	*out = size << (unit ? 10 * (unit - units + 1) : 0);
	return true;
}

static bool args_percent(const struct args *args, unsigned flag, double most, const char *wanted,
			 double *out, struct error *err)
{
	const char *value = args->values[flag];
	char *end;
	if (!value)
		return true;
	double percent = strtod(value, &end);
	if (end == value || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= most))
		return refuse(args, flag, wanted, err);
	*out = percent;
	return true;
}

bool args_share(const struct args *args, unsigned flag, double *out, struct error *err)
{
	return args_percent(args, flag, 100, "a percentage such as 0.5%", out, err);
}

bool args_growth(const struct args *args, unsigned flag, double *out, struct error *err)
{
	return args_percent(args, flag, 1e9 - 1, "a percentage such as 10%", out, err);
}

bool args_duration(const struct args *args, unsigned flag, uint64_t *ns, struct error *err)
{
	return !args->values[flag] || units_parse_time(args->values[flag], ns) ||
	       refuse(args, flag, "a time such as 250us, 5ms or 1.5s", err);
}

bool pid_parse(const char *text, pid_t *out, struct error *err)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);
	*out = (pid_t)number;
	return (isdigit((unsigned char)*text) && !*end && number && number <= INT_MAX) ||
	       fail(err, ERROR_USAGE, "'%s' is not one process id", text);
}
