/* Writes a call tree as pprof's gzipped protobuf (profile.proto). Each path becomes a sample with
 * two values: its calls and its self time. */
#pragma once

#include "export/folded.h"
#include "reader/reader.h"

/* `weight` is the value that pprof shows by default. */
void pprof_write(struct output *out, const struct tree *tree, const struct reader *reader,
		 enum folded_weight weight);
