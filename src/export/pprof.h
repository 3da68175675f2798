/* pprof's gzipped protobuf: a sample for each path, with its calls and its self time. */
#pragma once

#include "export/folded.h"

struct pprof_facts {
	enum folded_weight weight; /* that pprof shows unless told otherwise */
	uint64_t wall_ns, duration;
	const string_vec *warnings;
};

void pprof_write(struct output *out, const struct tree *tree, const struct catalog *catalog,
		 const struct pprof_facts *facts);
