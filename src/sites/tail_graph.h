/* Deduces the untraced functions that tail calls passed through on the way to a traced one. A tail
 * call leaves no frame, so they are missing from the trace. The graph has a node for each function
 * and an edge for each tail call, from sleds and DWARF. Only functions that lie on every possible
 * path are reported. */
#pragma once

#include "object/call_sites.h"
#include "object/references.h"
#include "sites/sled_map.h"

/* Function addresses, outermost first. CHAIN_GAP stands where more may be missing. */
typedef VEC(uint64_t) tail_chain;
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
/* The functions between a call and the next traced entry. */
tail_chain tail_graph_after_call(struct tail_graph *graph, const struct call_site *site,
				 uint64_t entered);
/* The functions between a tail call into untraced code and the next traced entry. */
tail_chain tail_graph_after_tail(struct tail_graph *graph, uint64_t function, uint64_t entered);
/* The traced functions that such a tail call is known to be able to reach. */
tail_chain tail_graph_tail_targets(struct tail_graph *graph, uint64_t function);
