#include "sites/tail_graph.h"

/* A search that meets more functions than this only says that frames may be missing. */
enum { SEARCH_LIMIT = 256 };

struct node {
	uint64_t address;
	bool traced, has_calls, has_edges;
	bool jumps_anywhere; /* through a pointer, or to another library */
	bool opaque;         /* its direct jumps are not known either */
	VEC(uint64_t) edges;
	struct function_calls calls;
};

typedef VEC(struct node *) node_vec;

static struct node *node_at(struct tail_graph *graph, uint64_t address)
{
	struct node *node = map_get_pointer(&graph->nodes, address);
	if (!node) {
		node = xcalloc(1, sizeof *node);
		node->address = address;
		map_put(&graph->nodes, address, (uintptr_t)node);
	}
	return node;
}

static const struct function_calls *calls_of(struct tail_graph *graph, struct node *node)
{
	if (!node->has_calls)
		node->calls = call_sites_of(graph->symbols, node->address);
	node->has_calls = true;
	return &node->calls;
}

static struct node *with_edges(struct tail_graph *graph, struct node *node)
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

/* DWARF loses the tail calls of functions with sleds, so these come from the code. */
void tail_graph_init(struct tail_graph *graph, const struct sled_map *map, struct symbols *symbols)
{
	const struct binary *binary = &map->binary;
	*graph = (struct tail_graph){ .binary = binary, .symbols = symbols };
	references_read(binary, symbols, &graph->references);
	vec_each (sled, &map->sleds) {
		struct node *node = node_at(graph, sled->function);
		struct sled_shape shape;
		size_t count;
		node->traced = node->has_edges = true;
		if (!binary->arch->decode(binary_code(binary, sled->address), sled->kind, &shape) ||
		    shape.kind != SLED_TAIL)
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
	for (size_t i = 0; i < graph->nodes.capacity; i++) {
		struct node *node = (void *)(uintptr_t)graph->nodes.entries[i].value;
		if (node) {
			vec_free(&node->edges);
			vec_free(&node->calls.sites);
			free(node);
		}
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

static bool add_new(node_vec *nodes, struct node *node)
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
		/* A function that a jump through a pointer can reach is reachable from any slot. */
		reachable = found.count > SEARCH_LIMIT ||
			    references_reach(&graph->references, address, slot);
		vec_each (source, &references_to(&graph->references, address)->jumps)
			if (!node_at(graph, *source)->traced)
				add_new(&found, node_at(graph, *source));
	}
	vec_free(&found);
	return reachable;
}

struct search {
	struct tail_graph *graph;
	struct node *target;
	bool open_to_pointers; /* a jump through a pointer can end there */
	bool from_tail;        /* the start is traced, and was seen to jump into untraced code */
	struct node *start;
};

static bool may_jump_unseen(const struct search *search, const struct node *node)
{
	return node->opaque || (node->jumps_anywhere && search->open_to_pointers);
}

/* A jump from one traced function to another would have been seen. */
static bool can_take(const struct search *search, const struct node *from, const struct node *to)
{
	return !from->traced || !to->traced ||
	       (to != search->target && !(search->from_tail && from == search->start));
}

/* Whether some way leads from `from` to `to` without passing `avoided`. With `detour`, the plain
 * jump between the two does not count. `order` gets the nodes as they are met. */
static bool find_way(const struct search *search, struct node *from, const struct node *to,
		     const struct node *avoided, bool detour, node_vec *order)
{
	node_vec met = { 0 };
	bool found = false;
	vec_push(&met, from);
	for (size_t i = 0; i < met.count && met.count <= SEARCH_LIMIT; i++) {
		struct node *node = with_edges(search->graph, met.items[i]);
		found |= may_jump_unseen(search, node);
		vec_each (address, &node->edges) {
			struct node *next = node_at(search->graph, *address);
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

/* Adds what lies between the start and the target. A breadth-first order meets the functions that
 * are on every way in the order in which each way passes them. */
static void add_certain(struct search *search, chain *out)
{
	node_vec order;
	struct node *previous = search->start;
	search->open_to_pointers = indirectly_reachable(search->graph, search->target->address, -1);
	if (!find_way(search, search->start, search->target, NULL, false, &order)) {
		vec_push(out,
			 CHAIN_GAP); /* it happened all the same, so some jump is unknown to us */
		order.count = 0;
	} else {
		vec_push(&order, search->target);
	}
	for (size_t i = 1; i < order.count; i++) {
		struct node *node = order.items[i];
		if (node != search->target &&
		    (node->traced ||
		     find_way(search, search->start, search->target, node, false, NULL)))
			continue;
		if (find_way(search, previous, node, NULL, true, NULL))
			vec_push(out, CHAIN_GAP);
		if (node != search->target)
			vec_push(out, node->address);
		previous = node;
	}
	vec_free(&order);
}

/* After an indirect call, works backwards: a function that the call cannot have reached by itself
 * was reached by a jump, and if only one function can have made that, it did. */
static chain after_indirect_call(struct tail_graph *graph, int64_t slot, uint64_t entered)
{
	chain found = { 0 };
	for (uint64_t at = entered; found.count < SEARCH_LIMIT;) {
		uint64_t only = 0;
		size_t ways = 0;
		vec_each (source, &references_to(&graph->references, at)->jumps) {
			if (!node_at(graph, *source)->traced &&
			    indirectly_reachable(graph, *source, slot)) {
				only = *source;
				ways++;
			}
		}
		if (!ways)
			break;
		at = ways == 1 && !references_reach(&graph->references, at, slot) ? only
										  : CHAIN_GAP;
		vec_push(&found, at);
		if (at == CHAIN_GAP)
			break;
	}
	chain outermost_first = { 0 };
	while (found.count)
		vec_push(&outermost_first, found.items[--found.count]);
	vec_free(&found);
	return outermost_first;
}

/* Whether an overrider in that slot may pass the call on through a pointer, to any other slot. */
static bool slot_can_change(struct tail_graph *graph, int64_t slot)
{
	const struct map *pointers = &graph->references.pointers;
	for (size_t i = 0; i < pointers->capacity; i++) {
		const struct map_entry *entry = &pointers->entries[i];
		if (!entry->value || !symbols_table_around(graph->symbols, entry->key) ||
		    !references_reach(&graph->references, entry->value, slot))
			continue;
		struct search search = { .graph = graph, .open_to_pointers = true };
		struct node *overrider = node_at(graph, entry->value);
		if (find_way(&search, overrider, NULL, NULL, false, NULL))
			return true;
	}
	return false;
}

chain tail_graph_after_call(struct tail_graph *graph, const struct call_site *site,
			    uint64_t entered)
{
	chain found = { 0 };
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
	struct search search = { graph, node_at(graph, entered),
				 .start = node_at(graph, site->callee_address) };
	if (!search.start->traced) {
		vec_push(&found, site->callee_address);
		add_certain(&search, &found);
	}
	return found;
}

chain tail_graph_after_tail(struct tail_graph *graph, uint64_t function, uint64_t entered)
{
	chain found = { 0 };
	struct search search = { graph, node_at(graph, entered), .from_tail = true,
				 .start = node_at(graph, function) };
	add_certain(&search, &found);
	return found;
}

chain tail_graph_tail_targets(struct tail_graph *graph, uint64_t function)
{
	node_vec met = { 0 };
	chain targets = { 0 };
	vec_each (address, &node_at(graph, function)->edges)
		if (!node_at(graph, *address)->traced)
			add_new(&met, node_at(graph, *address));
	for (size_t i = 0; i < MIN(met.count, SEARCH_LIMIT); i++) {
		struct node *node = with_edges(graph, met.items[i]);
		if (node->traced)
			vec_push(&targets, node->address);
		else
			vec_each (address, &node->edges)
				add_new(&met, node_at(graph, *address));
	}
	vec_free(&met);
	return targets;
}
