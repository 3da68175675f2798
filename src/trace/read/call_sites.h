/* Reads the chunks that describe call sites. They are kept as stored, with an index, and a record
 * becomes a `struct site` only when an event first refers to it. A site is identified by the
 * function that was entered and the distance from it to the return address. */
#pragma once

#include "trace/call_site.h"
#include "trace/read/names.h"

struct call_site_table {
	VEC(byte_vec) payloads;
	size_t size;
	struct map records; /* site to payload number and offset, plus 1 */
	struct map numbers; /* site to its index in `all` plus 2, or to 1 if it changes nothing */
	VEC(struct site *) all;
};

/* Takes the payload's memory. False if it is malformed; what came before the fault is kept. */
bool sites_add(struct call_site_table *sites, byte_vec *payload);
/* The site's index in `all` plus 1, or 0 if it adds no frame and changes no name. */
uint32_t sites_find(struct call_site_table *sites, struct name_table *names, struct trace *trace,
		    uint32_t id, int32_t distance);
void sites_free(struct call_site_table *sites);
