/* Reads the two runs of a comparison. Each is read twice: once to count its calls, and again, after
 * the functions of both have been matched by name, to measure them. */
#pragma once

#include "analysis/diff/comparison.h"
#include "reader/reader.h"

/* Goes between comparison_init and comparison_finish. Each reader has one trace. */
bool comparison_read(struct comparison *comparison, struct reader readers[SIDES],
		     struct error *err);
/* Keeps the matching functions from failing the comparison. Returns whether there were any. */
bool comparison_ignore(struct comparison *comparison, const char *glob);
