#pragma once

#include "cli/input.h"

/* The members of the page's data that say what the traces hold and lack. */
void view_write_facts(FILE *out, const struct args *args, const struct reader *reader);
