/* Explains the call sites that a recording with --call-sites has seen: the source line of each, and
 * the frames that inlining or tail calls hid. That goes into the trace, so readers need no binary.
 */
#pragma once

#include "object/symbols.h"
#include "sites/sled_map.h"
#include "trace/writer.h"

/* A function, by its index in the object, was entered with this return address. */
struct seen_site {
	uint32_t index;
	int32_t distance; /* from its entry sled, plus the CPU's site_origin */
};

struct site_source {
	const struct sled_map *map;
	struct symbols *symbols;
	uint32_t first_id;
	const uint32_t *used; /* the indices of the functions that ran */
	size_t used_count;
};

void sites_write(struct trace_writer *writer, const struct site_source *source,
		 const struct seen_site *sites, size_t count);
