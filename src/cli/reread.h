/* For commands that read their traces more than once. */
#pragma once

#include "cli/input.h"

/* Makes `input` ready for another input_read, which is quiet and numbers functions as before. */
static inline void input_rewind(struct input *input)
{
	struct catalog catalog = input->catalog;
	input->catalog = (struct catalog){ 0 };
	input_free(input);
	*input = (struct input){ .catalog = catalog, .quiet = true };
}
