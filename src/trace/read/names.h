/* Reads the chunks that name functions. They are kept as stored, with an index by function id. A
 * function is demangled and enters the catalog only when an event first uses it, because a program
 * has far more functions than a trace calls. */
#pragma once

#include "trace/trace.h"

struct name_table {
	VEC(byte_vec) payloads;
	size_t size;          /* of the memory in use, roughly */
	struct map records;   /* id to payload number and offset */
	struct map objects;   /* the first ids of the objects that the trace already lists */
	struct map functions; /* id to catalog index + 1 */
	VEC(uint32_t) frozen; /* the same, by id; names_freeze completes it */
	uint64_t missing;     /* functions that have events and no name */
};

/* May take the payload's memory. False if it is malformed; what came before the fault is kept. */
bool names_add(struct name_table *names, struct trace *trace, byte_vec *payload);
uint32_t names_function(struct name_table *names, struct trace *trace, uint32_t id);
/* Puts every named function into the catalog now, in the order of their ids. */
void names_freeze(struct name_table *names, struct trace *trace);

/* Changes nothing, and so is safe on any thread. NO_FUNCTION if the id was not frozen. */
static inline uint32_t names_frozen(const struct name_table *names, uint32_t id)
{
	return id < names->frozen.count ? names->frozen.items[id] - 1 : NO_FUNCTION;
}

void names_free(struct name_table *names);
