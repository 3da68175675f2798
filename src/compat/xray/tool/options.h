/* Parses command lines as LLVM's tools do: one dash or two, `=` or a space, and grouped letters. A
 * subcommand lists its options in a table, which drives both parsing and --help, and gets back a
 * value for each row. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

enum { OPTION_LIMIT = 16 };

enum option_kind { OPTION_BOOL, OPTION_TEXT, OPTION_INTEGER, OPTION_CHOICE };

struct tool_option {
	const char *name, *alias; /* a NULL name ends a list */
	enum option_kind kind;
	int initial;
	const char *help;
	const char *const *choices; /* ends in NULL */
};

/* The options that several subcommands share. */
#define OUTPUT_OPTION "output", "o", OPTION_TEXT, 0, "Write there and not to standard output", NULL
#define MAP_OPTION "instr_map", "m", OPTION_TEXT, 0, "The binary, or its map, for names", NULL
#define KEEP_GOING_OPTION                                                                          \
	"keep-going", "k", OPTION_BOOL, 0, "Go on after an exit with no entry", NULL
#define DEDUCE_OPTION                                                                              \
	"deduce-sibling-calls", "d", OPTION_BOOL, 0, "Let an exit end the calls inside its own",   \
		NULL
#define DEMANGLE_OPTION "demangle", NULL, OPTION_BOOL, 1, "Show names as in the source", NULL
#define NO_DEMANGLE_OPTION "no-demangle", NULL, OPTION_BOOL, 0, "Show the symbols as they are", NULL

struct option_value {
	const char *text; /* of OPTION_TEXT; NULL if absent */
	int number;       /* a boolean, an integer, or the index of a choice */
	int position;     /* on the command line; 0 if absent */
};

struct tool_arguments {
	struct option_value values[OPTION_LIMIT]; /* by the option's row */
	VEC(const char *) files;
	bool help, version;
};

struct output;
struct tool_input;

struct subcommand {
	const char *name, *files, *summary;
	size_t least_files, most_files;
	const struct tool_option *options;
	/* `input` and `output` start empty, and main closes them whatever the result. */
	bool (*run)(const struct tool_arguments *args, struct tool_input *input,
		    struct output *output, struct error *err);
};

extern const struct subcommand account_command, convert_command, extract_command, fdr_dump_command,
	graph_command, graph_diff_command, stack_command;

/* `argv` holds what follows the subcommand, and ends in NULL. The caller frees `out->files`. */
bool options_parse(const struct subcommand *command, const char *program, char **argv,
		   struct tool_arguments *out, struct error *err);
void options_print_help(const struct subcommand *command, const char *program);

/* For the pair --demangle and --no-demangle, of which the later wins. */
static inline bool options_demangle(const struct option_value *yes, const struct option_value *no)
{
	return yes->position >= no->position ? yes->number : !no->number;
}
