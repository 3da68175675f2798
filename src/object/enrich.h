/* Looks functions up in binaries that a trace names, if they are on this machine and their build
 * ids prove them the same. */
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
