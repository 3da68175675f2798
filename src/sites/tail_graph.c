#include "sites/tail_graph.h"

/* A search that meets more functions than this only says that frames may be missing. */
enum { SEARCH_LIMIT = 256 };

struct tail_node {
	uint64_t address;
	bool traced, has_calls, has_edges;
	bool jumps_anywhere; /* through a pointer, or to another library */
	bool opaque;         /* its direct jumps are not known either */
	VEC(uint64_t) edges;
	struct function_calls calls;
};

typedef VEC(struct tail_node *) node_vec;

static struct tail_node *node_at(struct tail_graph *graph, uint64_t address)
{
	struct tail_node *node = map_get_pointer(&graph->nodes, address);
	if (!node) {
		node = xcalloc(1, sizeof *node);
		node->address = address;
		map_put(&graph->nodes, address, (uintptr_t)node);
	}
	return node;
}

static const struct function_calls *calls_of(struct tail_graph *graph, struct tail_node *node)
{
	if (!node->has_calls)
		node->calls = call_sites_of(graph->symbols, node->address);
	node->has_calls = true;
	return &node->calls;
}

static struct tail_node *with_edges(struct tail_graph *graph, struct tail_node *node)
{
	if (node->has_edges)
		return node;
	node->has_edges = true;
	node->opaque = !calls_of(graph, node)->complete;
	/* Compilers leave out the indirect jumps that they cannot describe. */
	node->jumps_anywhere = references_to(&graph->references, node->address)->jumps_indirectly;
	vec_each (site, &node->calls.sites) {
		if (site->is_tail && site->callee_address)
			vec_push(&node->edges, site->callee_address);
		else if (site->is_tail && site->callee &&
			 symbols_has_name(graph->symbols, site->callee))
			node->opaque = true;
		else
			node->jumps_anywhere |= site->is_tail;
	}
	return node;
}

/* DWARF omits the tail calls of functions with sleds, so those are decoded from the code. */
void tail_graph_init(struct tail_graph *graph, const struct sled_map *map, struct symbols *symbols)
{
	const struct binary *binary = &map->binary;
	*graph = (struct tail_graph){ .binary = binary, .symbols = symbols };
	references_read(binary, symbols, &graph->references);
	vec_each (sled, &map->sleds) {
		struct tail_node *node = node_at(graph, sled->function);
		struct sled_shape shape;
		size_t count;
		node->traced = true;
		/* A stub's sled is not in the file, and its function has them in DWARF. */
		node->has_edges |= binary_code(binary, sled->address).size != 0;
		if (!binary_decode_sled(binary, sled, &shape) || shape.kind != SLED_TAIL)
			continue;
		if (shape.jump.kind == JUMP_DIRECT &&
		    symbols_at(symbols, shape.jump.target, &count))
			vec_push(&node->edges, shape.jump.target);
		else
			node->jumps_anywhere = true;
	}
}

void tail_graph_free(struct tail_graph *graph)
{
	map_each (entry, &graph->nodes) {
		struct tail_node *node = map_entry_pointer(entry);
		vec_free(&node->edges);
		vec_free(&node->calls.sites);
		free(node);
	}
	map_free(&graph->nodes);
	references_free(&graph->references);
}

const struct call_site *tail_graph_site(struct tail_graph *graph, uint64_t address)
{
	uint64_t caller = symbols_function_around(graph->symbols, address - 1);
	if (!caller)
		return NULL;
	const struct function_calls *calls = calls_of(graph, node_at(graph, caller));
	vec_each (site, &calls->sites)
		if (site->return_address == address && !site->is_tail)
			return site;
	return NULL;
}

static bool add_new(node_vec *nodes, struct tail_node *node)
{
	vec_each (known, nodes)
		if (*known == node)
			return false;
	vec_push(nodes, node);
	return true;
}

/* Whether an indirect call or jump can lead to `target` through untraced functions alone. */
static bool indirectly_reachable(struct tail_graph *graph, uint64_t target, int64_t slot)
{
	node_vec found = { 0 };
	bool reachable = false;
	vec_push(&found, node_at(graph, target));
	for (size_t i = 0; i < found.count && !reachable; i++) {
		uint64_t address = found.items[i]->address;
		/* A search that grows too large gives up, and assumes that it can. */
		reachable = found.count > SEARCH_LIMIT ||
			    references_reach(&graph->references, address, slot);
		vec_each (source, &references_to(&graph->references, address)->jumps)
			if (!node_at(graph, *source)->traced)
				add_new(&found, node_at(graph, *source));
	}
	vec_free(&found);
	return reachable;
}

struct path_search {
	struct tail_graph *graph;
	struct tail_node *target;
	bool reachable_by_pointer; /* a jump through a pointer can reach the target */
	bool from_tail; /* the start is traced, and was seen to jump into untraced code */
	struct tail_node *start;
};

static bool may_jump_unseen(const struct path_search *search, const struct tail_node *node)
{
	return node->opaque || (node->jumps_anywhere && search->reachable_by_pointer);
}

/* A jump from one traced function to another would be in the trace, so it was not taken. */
static bool can_take(const struct path_search *search, const struct tail_node *from,
		     const struct tail_node *to)
{
	return !from->traced || !to->traced ||
	       (to != search->target && !(search->from_tail && from == search->start));
}

/* Whether a path may lead from `from` to `to` without passing `avoided`. With `detour`, a direct
 * jump between the two does not count. `order` gets the nodes in breadth-first order. */
static bool find_path(const struct path_search *search, struct tail_node *from,
		      const struct tail_node *to, const struct tail_node *avoided, bool detour,
		      node_vec *order)
{
	node_vec met = { 0 };
	bool found = false;
	vec_push(&met, from);
	for (size_t i = 0; i < met.count && met.count <= SEARCH_LIMIT; i++) {
		struct tail_node *node = with_edges(search->graph, met.items[i]);
		found |= may_jump_unseen(search, node);
		vec_each (address, &node->edges) {
			struct tail_node *next = node_at(search->graph, *address);
			if (next == avoided || !can_take(search, node, next))
				continue;
			if (next == to || (detour && next == from))
				found |= !detour || i || next == from;
			else if (next != search->target)
				add_new(&met, next);
		}
	}
	found |= met.count > SEARCH_LIMIT;
	if (order)
		*order = met;
	else
		vec_free(&met);
	return found;
}

/* Adds the functions that lie on every path from the start to the target. Breadth-first order is
 * also the order in which the paths pass them. */
static void add_certain(struct path_search *search, tail_chain *out)
{
	node_vec order;
	struct tail_node *previous = search->start;
	search->reachable_by_pointer =
		indirectly_reachable(search->graph, search->target->address, -1);
	if (!find_path(search, search->start, search->target, NULL, false, &order)) {
		vec_push(out, CHAIN_GAP); /* the target was reached by a jump that we do not know */
		order.count = 0;
	} else {
		vec_push(&order, search->target);
	}
	for (size_t i = 1; i < order.count; i++) {
		struct tail_node *node = order.items[i];
		if (node != search->target &&
		    (node->traced ||
		     find_path(search, search->start, search->target, node, false, NULL)))
			continue;
		if (find_path(search, previous, node, NULL, true, NULL))
			vec_push(out, CHAIN_GAP);
		if (node != search->target)
			vec_push(out, node->address);
		previous = node;
	}
	vec_free(&order);
}

/* Works backwards from the entry: a function that the indirect call cannot reach directly was
 * reached by a jump, and if only one function can have made that jump, it is on the path. */
static tail_chain after_indirect_call(struct tail_graph *graph, int64_t slot, uint64_t entered)
{
	tail_chain found = { 0 };
	for (uint64_t at = entered; found.count < SEARCH_LIMIT;) {
		uint64_t only = 0;
		size_t candidates = 0;
		vec_each (source, &references_to(&graph->references, at)->jumps) {
			if (!node_at(graph, *source)->traced &&
			    indirectly_reachable(graph, *source, slot)) {
				only = *source;
				candidates++;
			}
		}
		if (!candidates)
			break;
		at = candidates == 1 && !references_reach(&graph->references, at, slot) ? only
											: CHAIN_GAP;
		vec_push(&found, at);
		if (at == CHAIN_GAP)
			break;
	}
	tail_chain outermost_first = { 0 };
	while (found.count)
		vec_push(&outermost_first, found.items[--found.count]);
	vec_free(&found);
	return outermost_first;
}

/* Whether a virtual method in that slot may jump on through a pointer, and so to any slot. */
static bool slot_can_change(struct tail_graph *graph, int64_t slot)
{
	map_each (entry, &graph->references.pointers) {
		if (!symbols_table_around(graph->symbols, entry->key) ||
		    !references_reach(&graph->references, entry->value, slot))
			continue;
		struct path_search search = { .graph = graph, .reachable_by_pointer = true };
		struct tail_node *overrider = node_at(graph, entry->value);
		if (find_path(&search, overrider, NULL, NULL, false, NULL))
			return true;
	}
	return false;
}

tail_chain tail_graph_after_call(struct tail_graph *graph, const struct call_site *site,
				 uint64_t entered)
{
	tail_chain found = { 0 };
	if (!site->callee) {
		found = after_indirect_call(graph, -1, entered);
		if (site->slot < 0 || !found.count || found.items[0] != CHAIN_GAP ||
		    slot_can_change(graph, site->slot))
			return found;
		vec_free(&found);
		return after_indirect_call(graph, site->slot, entered);
	}
	if (!site->callee_address || site->callee_address == entered)
		return found;
	struct path_search search = { graph, node_at(graph, entered),
				      .start = node_at(graph, site->callee_address) };
	if (!search.start->traced) {
		vec_push(&found, site->callee_address);
		add_certain(&search, &found);
	}
	return found;
}

tail_chain tail_graph_after_tail(struct tail_graph *graph, uint64_t function, uint64_t entered)
{
	tail_chain found = { 0 };
	struct path_search search = { graph, node_at(graph, entered), .from_tail = true,
				      .start = node_at(graph, function) };
	add_certain(&search, &found);
	return found;
}

tail_chain tail_graph_tail_targets(struct tail_graph *graph, uint64_t function)
{
	node_vec met = { 0 };
	tail_chain targets = { 0 };
	vec_each (address, &node_at(graph, function)->edges)
		if (!node_at(graph, *address)->traced)
			add_new(&met, node_at(graph, *address));
	for (size_t i = 0; i < MIN(met.count, SEARCH_LIMIT); i++) {
		struct tail_node *node = with_edges(graph, met.items[i]);
		if (node->traced)
			vec_push(&targets, node->address);
		else
			vec_each (address, &node->edges)
				add_new(&met, node_at(graph, *address));
	}
	vec_free(&met);
	return targets;
}
