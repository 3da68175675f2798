/* `fluoro diff` */
#include "cli/command.h"

static bool run(struct args *args, struct error *err)
{
	return fail(err, ERROR_USAGE, "%s is not available yet", args->command->name);
}

const struct command diff_command = {
	.name = "diff", .operands = "", .summary = "", .example = "", .run = run
};
