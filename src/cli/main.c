/* The `fluoro` command: finds the subcommand, runs it, and turns its error into a message and an
 * exit status. */
#include <locale.h>

#include "cli/complete.h"

static const struct command *const commands[] = {
	&cc_command,     &cxx_command,   &record_command, &snapshot_command, &report_command,
	&tree_command,   &calls_command, &slow_command,   &diff_command,     &view_command,
	&export_command, &info_command,  &sleds_command,
};

static void print_overview(FILE *out)
{
	fputs("Fluoro traces every function call of a program.\n\n"
	      "  fluoro cc -O2 -g prog.c -o prog\n"
	      "  fluoro record -- ./prog\n"
	      "  fluoro report\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'fluoro help COMMAND' describes one; 'man fluoro' describes all.\n", out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	say("there is no command '%s'; 'fluoro help' lists them", name);
	return NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct args args;
	struct error err;
	bool help, parsed = args_parse(command, argc, argv, &args, &help, &err);
	if (parsed && help)
		command_print_help(stdout, command);
	bool succeeded = parsed && (help || command->run(&args, &err));
	vec_free(&args.given);
	if (succeeded)
		return args.status;
	if (err.kind == ERROR_USAGE) {
		say("%s; see 'fluoro help %s'", err.text, command->name);
		return STATUS_USAGE;
	}
	say("%s", err.text);
	return args.status ? args.status : EXIT_FAILURE;
}

static int dispatch(int argc, char **argv)
{
	const char *called = argc ? lbasename(argv[0]) : "";
	if (!strcmp(called, "fluoro-cc") || !strcmp(called, "fluoro-c++"))
		return run(find_command(strchr(called, '-') + 1), argc, argv);
	if (argc < 2) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("fluoro " FLUORO_VERSION);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--complete")) {
		complete_print(commands, COUNT_OF(commands), argv + 2);
		return EXIT_SUCCESS;
	}
	bool help =
		!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
	if (help && argc == 2) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	const struct command *command = find_command(argv[1 + help]);
	if (!command)
		return STATUS_USAGE;
	if (!help)
		return run(command, argc - 1, argv + 1);
	command_print_help(stdout, command);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	xmalloc_set_program_name("fluoro");
	setlocale(LC_CTYPE, "C.UTF-8");
	int status = dispatch(argc, argv);
	if (fflush(stdout) || ferror(stdout)) {
		perror("fluoro: cannot write the output");
		return EXIT_FAILURE;
	}
	return status;
}
