#include "cli/complete.h"

static void print_commands(const struct command *const *commands, size_t count)
{
	puts("words");
	for (size_t i = 0; i < count; i++)
		printf("%s:%s\n", commands[i]->name, commands[i]->summary);
}

static void print_flags(const struct command *command)
{
	puts("words\n--help:Describe this command");
	flags_each (flag, command)
		printf("--%s:%s\n", flag->name, flag->help);
}

static void print_values(const struct flag *flag)
{
	if (flag && flag_has_choices(flag)) {
		puts("words");
		for (const char *at = flag->value; *at; at++)
			putchar(*at == '|' ? '\n' : *at);
		putchar('\n');
	} else if (flag && (strstr(flag->value, "FILE") || !strcmp(flag->value, "BINARY"))) {
		puts("files");
	} else {
		puts(flag && !strcmp(flag->value, "PID") ? "pids" : "nothing");
	}
}

/* Accepts a prefix of the name, as getopt_long does. NULL unless the flag takes a value. */
static const struct flag *long_flag_with_value(const struct command *command, const char *name)
{
	const struct flag *found = NULL;
	size_t length = strcspn(name, "=");
	flags_each (flag, command)
		if (!strncmp(flag->name, name, length) && (!found || !flag->name[length]))
			found = flag;
	return found && found->value ? found : NULL;
}

/* The flag in `word` whose value is the next word, or NULL. */
static const struct flag *flag_before_value(const struct command *command, const char *word)
{
	if (word[1] == '-')
		return strchr(word, '=') ? NULL : long_flag_with_value(command, word + 2);
	for (const char *letter = word + 1; *letter; letter++)
		flags_each (flag, command)
			if (flag->letter == *letter && flag->value)
				return letter[1] ? NULL : flag;
	return NULL;
}

/* `words[0]` is the command's name, and at least one word follows. */
static void print_arguments(const struct command *command, char **words)
{
	const struct flag *waiting = NULL;
	bool takes_flags = command->style != OPERANDS_ONLY;
	int at = 1;
	for (; words[at + 1]; at++) {
		if (waiting)
			waiting = NULL;
		else if (takes_flags && !strcmp(words[at], "--"))
			takes_flags = false;
		else if (takes_flags && *words[at] == '-')
			waiting = flag_before_value(command, words[at]);
		else if (command->style == OPERANDS_LAST)
			break;
	}
	const char *word = words[at];
	if (waiting)
		print_values(waiting);
	else if (takes_flags && !strncmp(word, "--", 2) && strchr(word, '='))
		print_values(long_flag_with_value(command, word + 2));
	else if (takes_flags && *word == '-')
		print_flags(command);
	else if (command->style == OPERANDS_LAST)
		printf("program %d\n", at + 1);
	else
		puts(strstr(command->operands, "PID") ? "pids" : "files");
}

void complete_print(const struct command *const *commands, size_t command_count, char **words)
{
	if (!words[0] || !words[1]) {
		print_commands(commands, command_count);
		puts(words[0] && *words[0] == '-'
			     ? "--help:List the commands\n--version:Print the version"
			     : "help:Describe a command");
		return;
	}
	if (!strcmp(words[0], "help") && !words[2]) {
		print_commands(commands, command_count);
		return;
	}
	for (size_t i = 0; i < command_count; i++) {
		if (!strcmp(commands[i]->name, words[0])) {
			print_arguments(commands[i], words);
			return;
		}
	}
	puts("nothing");
}
