/* `fluoro view` */
#include "cli/command.h"

static bool run(struct args *args, struct error *err)
{
	return fail(err, ERROR_USAGE, "%s is not available yet", args->command->name);
}

const struct command view_command = {
	.name = "view", .operands = "", .summary = "", .example = "", .run = run
};
