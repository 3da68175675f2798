/* How each process ended, and what its threads were in the middle of. */
#pragma once

#include "reader/reader.h"

/* Lists the first process, and any other that ended badly. */
void endings_print_text(const struct reader *reader);
/* The members "processes" and "open_stacks" of a JSON object. */
void endings_print_json(const struct reader *reader);
