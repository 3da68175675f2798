/* `fluoro snapshot` */
#include "cli/command.h"

static bool run(struct args *args, struct error *err)
{
	return fail(err, ERROR_USAGE, "%s is not available yet", args->command->name);
}

const struct command snapshot_command = {
	.name = "snapshot", .operands = "", .summary = "", .example = "", .run = run
};
