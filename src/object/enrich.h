/* Finds the names and source locations that a trace lacks, in the binaries that it was recorded
 * from. A binary is used only if it is on this machine and has the recorded build id. Each is
 * opened once; an enricher of all zeros is ready to use. */
#pragma once

#include "object/symbols.h"

struct enrich_source;

struct enricher {
	VEC(struct enrich_source *) sources;
};

/* The strings are for the caller to free, and NULL if unknown. */
struct debug_facts {
	char *name;
	struct location location;
};

struct debug_facts enricher_look_up(struct enricher *enricher, const char *path,
				    const char *build_id, uint64_t address);
void enricher_free(struct enricher *enricher);
