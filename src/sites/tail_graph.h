/* Deduces the untraced functions that tail calls went through on the way to a traced one. It
 * gives only those that are on every possible way. */
#pragma once

#include "object/call_sites.h"
#include "object/references.h"
#include "sites/sled_map.h"

/* Function addresses, outermost first. CHAIN_GAP stands where more may be missing. */
typedef VEC(uint64_t) chain;
#define CHAIN_GAP UINT64_C(0)

struct tail_graph {
	const struct binary *binary;
	struct symbols *symbols;
	struct references references;
	struct map nodes;
};

void tail_graph_init(struct tail_graph *graph, const struct sled_map *map, struct symbols *symbols);
void tail_graph_free(struct tail_graph *graph);

/* The call that returns to `address`, or NULL. */
const struct call_site *tail_graph_site(struct tail_graph *graph, uint64_t address);
/* Between a call and the entry that it led to, if no traced function was seen in between. */
chain tail_graph_after_call(struct tail_graph *graph, const struct call_site *site,
			    uint64_t entered);
/* Between a traced function's jump into untraced code and the entry that that led to. */
chain tail_graph_after_tail(struct tail_graph *graph, uint64_t function, uint64_t entered);
/* The traced functions that such a jump is known to be able to lead to. */
chain tail_graph_tail_targets(struct tail_graph *graph, uint64_t function);
