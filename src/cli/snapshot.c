/* `fluoro snapshot`: asks a running flight recorder to save its window. */
#include "cli/command.h"
#include "record/session/arena_client.h"

static bool run(struct args *args, struct error *err)
{
	pid_t pid;
	if (args->count != 1)
		return fail(
			err, ERROR_USAGE,
			"snapshot takes one process id: the traced program's, or its recorder's");
	char *path = pid_parse(args->operands[0], &pid, err) ? client_snapshot(pid, err) : NULL;
	if (!path)
		return false;
	say("saved; next: fluoro report %s", path);
	free(path);
	return true;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.operands = "PID",
	.summary = "Make a flight recorder save its window now",
	.example = "fluoro snapshot $(pidof server)",
	.run = run,
};
