/* The sites chunks of one trace. */
#pragma once

#include "trace/call_site.h"
#include "trace/names.h"

struct sites {
	VEC(byte_vec) payloads;
	size_t size;
	struct map records; /* function id and distance to payload number and offset, plus 1 */
	struct map numbers; /* the same to an index in `all` plus 2, or to 1 if it has no news */
	VEC(struct site *) all;
};

/* Takes the payload's memory. False if it is malformed; what came before the fault is kept. */
bool sites_add(struct sites *sites, byte_vec *payload);
/* The site's index in `all` plus 1, or 0 if it changes nothing. */
uint32_t sites_find(struct sites *sites, struct names *names, struct trace *trace, uint32_t id,
		    int32_t distance);
void sites_free(struct sites *sites);
