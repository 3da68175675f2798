/* Finds the names and source locations that a trace lacks, in the binaries that it was recorded
 * from: those that the user gives, or else those at the recorded paths. A binary is used only if it
 * has the recorded build id. Each is opened once; an enricher of all zeros is ready to use. */
#pragma once

#include "format/names.h"
#include "object/symbols.h"

struct enrich_source;

struct enricher {
	VEC(struct enrich_source *) sources;
};

/* Takes over a binary that the user has given. If neither it nor a recorded object has a build id,
 * they are matched by `function_count`, the number of functions with sleds. */
void enricher_give(struct enricher *enricher, const struct binary *binary, size_t function_count);
/* NULL if the object's binary is not at hand. Its function count may be 0 for unknown. */
struct symbols *enricher_symbols(struct enricher *enricher, const struct named_object *object);
/* The same, without trying its path. */
struct symbols *enricher_known_symbols(struct enricher *enricher,
				       const struct named_object *object);
/* Warns of given binaries that could not be verified, and of those that were not used if none was
 * or if `names_missing`. */
void enricher_warn(const struct enricher *enricher, bool names_missing, string_vec *warnings);
void enricher_free(struct enricher *enricher);
