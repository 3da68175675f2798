/* Command lines as LLVM's tools take them: one dash or two, `=` or a space, grouped letters. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

enum { OPTION_LIMIT = 16 };

enum option_kind { OPTION_BOOL, OPTION_TEXT, OPTION_INTEGER, OPTION_CHOICE };

struct option {
	const char *name, *alias; /* a NULL name ends a list */
	enum option_kind kind;
	int initial;
	const char *help;
	const char *const *choices; /* ends in NULL */
};

struct value {
	const char *text; /* of OPTION_TEXT; NULL if absent */
	int number;       /* a boolean, an integer, or the place of a choice */
	int position;     /* on the command line; 0 if absent */
};

struct arguments {
	struct value values[OPTION_LIMIT]; /* by the option's row */
	VEC(const char *) files;
	bool help, version;
};

struct subcommand {
	const char *name, *files, *summary;
	size_t least_files, most_files;
	const struct option *options;
	bool (*run)(const struct arguments *args, struct error *err);
};

extern const struct subcommand account_command, convert_command, extract_command, fdr_dump_command,
	graph_command, graph_diff_command, stack_command;

/* `argv` holds what follows the subcommand, and ends in NULL. The caller frees `out->files`. */
bool options_parse(const struct subcommand *command, const char *program, char **argv,
		   struct arguments *out, struct error *err);
void options_print_help(const struct subcommand *command, const char *program);

/* For the pair --demangle and --no-demangle, of which the later wins. */
static inline bool options_demangle(const struct value *yes, const struct value *no)
{
	return yes->position >= no->position ? yes->number : !no->number;
}
