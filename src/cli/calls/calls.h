/* `fluoro calls`: calls.c has the flags, and text.c and json.c each read the trace and print it. */
#pragma once

#include "cli/input.h"

struct calls_options {
	uint32_t max_depth;
	bool folds;
};

/* Both print while the reader reads. */
bool calls_print_text(struct reader *reader, struct calls_options options, struct error *err);
bool calls_print_json(struct reader *reader, struct calls_options options, struct error *err);

/* During a reading: stops it once output has failed. */
void calls_check_progress(struct reader *reader, struct output *out);
