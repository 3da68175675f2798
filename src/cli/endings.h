/* How each process ended, and what its threads were in the middle of. */
#pragma once

#include "base/units.h"
#include "cli/input.h"

/* Such as "exited with status 0"; for the caller to free. */
char *ending_describe(const struct trace_process *process);
/* Lists the first process, and any other that ended badly. */
void endings_print_text(const struct input *input);
/* The members "processes" and "open_stacks" of a JSON object. */
void endings_print_json(const struct input *input);
