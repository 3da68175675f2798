/* A sink that takes stock of one trace: it counts calls and marks, and describes the first few
 * values that the program logged (arguments, custom events and marks). */
#pragma once

#include "reader/reader.h"

struct trace_inventory {
	struct sink sink;
	const struct reader *reader;
	uint64_t calls, marks, value_count;
	uint64_t unseen_ends, uncertain; /* calls whose end was not seen, and the time in doubt */
	uint32_t values_wanted;
	string_vec values; /* a line of text for each; for the caller to free */
};

void trace_inventory_init(struct trace_inventory *inventory, const struct reader *reader,
			  uint32_t values_wanted);
