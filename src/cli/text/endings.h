/* Prints how each process ended, and which calls its threads were in at that moment. */
#pragma once

#include "cli/input.h"

/* Lists the first process, and any other that ended badly. */
void endings_print_text(const struct reader *reader);
/* The members "processes" and "open_stacks" of a JSON object. */
void endings_print_json(struct json *json, const struct reader *reader);
