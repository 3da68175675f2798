/* fluoro-xray, the stand-in for llvm-xray. Each subcommand is a file of this folder, with a table
 * of its options. Output and messages follow llvm-xray's, because scripts parse them. */
#include "base/escape.h"
#include "compat/xray/tool/input.h"
#include "compat/xray/tool/output_file.h"

static const struct subcommand *const commands[] = {
	&account_command, &convert_command,    &extract_command, &fdr_dump_command,
	&graph_command,   &graph_diff_command, &stack_command,
};

static void print_overview(const char *program)
{
	printf("OVERVIEW: XRay Tools\n\n"
	       "  Fluoro's stand-in for llvm-xray. It reads XRay's logs and Fluoro's traces.\n\n"
	       "USAGE: %s [subcommand] [options]\n\nSUBCOMMANDS:\n\n",
	       program);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		printf("  %-10s - %s\n", commands[i]->name, commands[i]->summary);
	printf("\n  '%s SUBCOMMAND --help' describes one; 'man fluoro-xray' describes all.\n",
	       program);
}

static bool run(const char *program, char **argv, struct error *err)
{
	static const struct tool_option no_options[] = { { 0 } };
	static const struct subcommand none = { "[subcommand]", "", "", 0, 0, no_options, NULL };
	const struct subcommand *command = &none;
	for (size_t i = 0; *argv && i < COUNT_OF(commands); i++)
		command = strcmp(commands[i]->name, *argv) ? command : commands[i];
	if (command == &none && *argv && **argv != '-')
		return fail(err, ERROR_USAGE, "Unknown subcommand '%s'.  Try: '%s --help'", *argv,
			    program);
	struct tool_arguments args;
	struct tool_input input = { .demangle = true };
	struct output output = { 0 };
	bool done = options_parse(command, program, argv + (command != &none), &args, err);
	if (done && args.version)
		puts("fluoro-xray " FLUORO_VERSION ", compatible with llvm-xray 22");
	else if (done && command == &none)
		print_overview(lbasename(program));
	else if (done && args.help)
		options_print_help(command, lbasename(program));
	else if (done)
		done = command->run(&args, &input, &output, err);
	input_warn_of_map(&input);
	vec_free(&args.files);
	input_free(&input);
	return output_file_close(&output, done, err);
}

/* Scripts look for the prefix "llvm-xray: ", whatever the tool is called. */
static void print_error(const char *program, struct error *err)
{
	fprintf(stderr, "%s: ", err->kind == ERROR_USAGE ? lbasename(program) : "llvm-xray");
	for (char *rest = err->text; rest;) {
		escape_print(stderr, strsep(&rest, "\n"));
		putc('\n', stderr);
	}
}

int main(int argc, char **argv)
{
	static char error_buffer[BUFSIZ];
	static char **expanded; /* lives as long as the process, like argv */
	struct error err;
	if (argc < 1)
		return EXIT_FAILURE;
	xmalloc_set_program_name("llvm-xray");
	setvbuf(stderr, error_buffer, _IOFBF, sizeof error_buffer);
	expanded = argv;
	expandargv(&argc, &expanded);
	bool done = run(expanded[0], expanded + 1, &err);
	if ((fflush(stdout) || ferror(stdout)) && done)
		done = fail_os(&err, "Cannot write the output");
	if (!done)
		print_error(expanded[0], &err);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
