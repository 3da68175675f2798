/* The subcommands and their flags. Each subcommand is one `struct command` with a table of flags,
 * which dispatch, parsing, help and shell completion all read. args_parse splits a command line
 * by that table, and the other args_ functions convert the value of one flag. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "cli/text/print.h"

#define DEFAULT_TRACE "trace.fluoro"

enum { OWN_FLAG_LIMIT = 36, FLAG_LIMIT = 48, STATUS_USAGE = 2 };

struct flag {
	const char *name; /* NULL in an unused row */
	char letter;
	const char *value; /* what it takes, such as "N" or the choices "text|json"; or NULL */
	const char *help;
};

/* A flag is known by its row. The rows from OWN_FLAG_LIMIT on are shared: see input.h. */
typedef struct flag flag_table[FLAG_LIMIT];

#define flags_each(flag, command)                                                                  \
	for (const struct flag *(flag) = (command)->flags;                                         \
	     (flag) && (flag) < (command)->flags + FLAG_LIMIT; (flag)++)                           \
		if ((flag)->name)

/* Whether `value` is a list of choices. Those are in lower case, and placeholders in upper. */
bool flag_has_choices(const struct flag *flag);

struct command;

struct given_flag {
	unsigned flag;
	const char *value;
	size_t operands_before;
};

struct args {
	const struct command *command;
	const char *values[FLAG_LIMIT]; /* by the flag's row; NULL if absent */
	VEC(struct given_flag) given;   /* in order, for flags that can be repeated */
	char **operands;                /* ends in NULL */
	size_t count;
	int status; /* to exit with, if the command has one of its own */
};

enum operand_style {
	OPERANDS_ANYWHERE,
	OPERANDS_LAST, /* the first operand ends the flags */
	OPERANDS_ONLY, /* there are no flags, not even --help */
};

struct command {
	const char *name, *operands, *summary, *example;
	const struct flag *flags;         /* a flag_table, or NULL */
	const char *headings[FLAG_LIMIT]; /* in the help, by the row of the first flag under each */
	enum operand_style style;
	bool (*run)(struct args *args, struct error *err);
};

extern const struct command cc_command, cxx_command, record_command, report_command, tree_command,
	calls_command, slow_command, diff_command, view_command, snapshot_command, export_command,
	info_command, sleds_command;

/* `argv[0]` is the command's name. Sets `help` if that was asked for. */
bool args_parse(const struct command *command, int argc, char **argv, struct args *out, bool *help,
		struct error *err);
void command_print_help(FILE *out, const struct command *command);

/* The position of a flag's value among its choices; the first if the flag is absent. */
unsigned args_choice(const struct args *args, unsigned flag);
/* These leave `out` as it is if the flag is absent. A count of 0 means no limit: UINT32_MAX. */
bool args_count(const struct args *args, unsigned flag, uint32_t *out, struct error *err);
bool args_size(const struct args *args, unsigned flag, uint64_t *out, struct error *err);
bool args_duration(const struct args *args, unsigned flag, uint64_t *ns, struct error *err);
/* A share is a percentage of at most 100; a growth can be larger. */
bool args_share(const struct args *args, unsigned flag, double *out, struct error *err);
bool args_growth(const struct args *args, unsigned flag, double *out, struct error *err);

bool pid_parse(const char *text, pid_t *out, struct error *err);
