/* Writes a call tree as pprof's gzipped protobuf (profile.proto). Each path becomes a sample with
 * two values: its calls and its self time. */
#pragma once

#include "export/folded.h"

struct pprof_facts {
	enum folded_weight weight; /* the value that pprof shows by default */
	uint64_t wall_ns, duration;
	const string_vec *warnings;
};

void pprof_write(struct output *out, const struct tree *tree, const struct catalog *catalog,
		 const struct pprof_facts *facts);
