/* A place is an address at which a sample was taken. Samples refer to places by number, and their
 * names follow later in the trace, because reading symbols and debug information would hold up the
 * recorder's main loop. */
#pragma once

#include "object/symbols.h"
#include "record/activity/code_map.h"
#include "trace/writer.h"

struct sampled_place {
	const struct code_object *object;
	uint64_t address;
	uint32_t flags;
};

struct places {
	struct map numbers;
	VEC(struct sampled_place) unnamed; /* the latest, in order of their numbers */
	VEC(struct symbols *) symbols;     /* by object; opened on first use */
};

/* From 1, or 0 past the limit. */
uint32_t places_number(struct places *places, const struct watched_stretch *sample);
/* Writes the names of those that have none in the trace yet. */
void places_write(struct places *places, struct trace_writer *writer);
void places_free(struct places *places);
