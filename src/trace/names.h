/* The names chunks of one trace. A function enters the catalog when an event first uses it. */
#pragma once

#include "trace/trace.h"

struct names {
	VEC(byte_vec) payloads;
	size_t size;
	struct map records;   /* id to payload number and offset */
	struct map objects;   /* first id, for those already listed in the trace */
	struct map functions; /* id to catalog index + 1 */
	uint64_t missing;
};

/* May take the payload's memory. False if it is malformed; what came before the fault is kept. */
bool names_add(struct names *names, struct trace *trace, byte_vec *payload);
uint32_t names_function(struct names *names, struct trace *trace, uint32_t id);
void names_free(struct names *names);
