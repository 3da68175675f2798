#include "record/session/call_sites.h"

#include "format/names.h"
#include "object/demangle.h"
#include "sites/tail_graph.h"

/* Keeps a record, and so a chunk, of bounded size. */
enum { LIST_LIMIT = 16 };

struct tail_link {
	uint64_t target;
	uint32_t from; /* an index in the object */
};

struct explainer {
	const struct site_source *source;
	struct tail_graph graph;
	struct map entry_sleds;      /* function address to the address of its entry sled */
	VEC(struct tail_link) links; /* by target */
	byte_vec out;
};

static void put_number(byte_vec *out, uint64_t value)
{
	uint8_t bytes[VARINT_MAX_SIZE];
	bytes_append(out, bytes, (size_t)(store_varint(bytes, value) - bytes));
}

/* Takes the string, which may be NULL. */
static void put_string(byte_vec *out, char *text)
{
	bytes_append(out, text, text ? strnlen(text, NAME_LENGTH_LIMIT) : 0);
	vec_push(out, 0);
	free(text);
}

static bool is_folded(struct symbols *symbols, uint64_t function)
{
	size_t count;
	const struct symbol *found = symbols_at(symbols, function, &count);
	if (count < 2)
		return false;
	char *one = demangle(found->name), *all = symbols_name(symbols, function);
	bool folded = strcmp(one, all) != 0;
	free(one);
	free(all);
	return folded;
}

/* Which of a folded function's names the call gave; NULL if that is not certain. A caller that is
 * folded too has the call sites of only one of its originals. */
static char *name_as_called(struct symbols *symbols, const struct call_site *site,
			    uint64_t function)
{
	if (!site || !site->callee || site->callee_address != function ||
	    !is_folded(symbols, function) ||
	    is_folded(symbols, symbols_function_around(symbols, site->return_address - 1)))
		return NULL;
	return demangle(site->callee);
}

static void put_chain(struct explainer *e, tail_chain frames, const struct call_site *site)
{
	if (frames.count > LIST_LIMIT) {
		frames.count = LIST_LIMIT;
		*vec_last(&frames) = CHAIN_GAP;
	}
	put_number(&e->out, frames.count);
	vec_each (address, &frames) {
		char *name = address == frames.items
				     ? name_as_called(e->source->symbols, site, *address)
				     : NULL;
		if (!name && *address != CHAIN_GAP)
			name = symbols_name(e->source->symbols, *address);
		put_string(&e->out, name);
	}
	vec_free(&frames);
}

static int compare_links(const void *left, const void *right)
{
	return COMPARE(((const struct tail_link *)left)->target,
		       ((const struct tail_link *)right)->target);
}

static void find_links(struct explainer *e)
{
	for (size_t i = 0; i < e->source->used_count; i++) {
		uint32_t from = e->source->used[i];
		tail_chain targets =
			tail_graph_tail_targets(&e->graph, e->source->map->functions.items[from]);
		vec_each (target, &targets)
			vec_push(&e->links, (struct tail_link){ *target, from });
		vec_free(&targets);
	}
	vec_sort(&e->links, compare_links);
}

static void put_links(struct explainer *e, uint64_t entered)
{
	const struct tail_link *first =
		e->links.count ? bsearch(&(struct tail_link){ .target = entered }, e->links.items,
					 e->links.count, sizeof *first, compare_links)
			       : NULL;
	while (first && first > e->links.items && first[-1].target == entered)
		first--;
	size_t count = 0;
	while (first && count < LIST_LIMIT && first + count <= vec_last(&e->links) &&
	       first[count].target == entered)
		count++;
	put_number(&e->out, count);
	for (size_t i = 0; i < count; i++) {
		uint64_t from = e->source->map->functions.items[first[i].from];
		put_number(&e->out, e->source->first_id + first[i].from);
		put_chain(e, tail_graph_after_tail(&e->graph, from, entered), NULL);
	}
}

static void put_place(struct explainer *e, uint64_t return_address)
{
	struct symbols *symbols = e->source->symbols;
	uint64_t caller = symbols_function_around(symbols, return_address - 1);
	struct location location =
		caller ? symbols_line_at(symbols, return_address - 1) : (struct location){ 0 };
	string_vec inlined =
		caller ? call_sites_inlined_at(symbols, caller, return_address - 1, false)
		       : (string_vec){ 0 };
	put_string(&e->out, location.file);
	put_number(&e->out, location.line);
	put_number(&e->out, MIN(inlined.count, LIST_LIMIT));
	for (size_t i = 0; i < MIN(inlined.count, LIST_LIMIT); i++)
		put_string(&e->out, xstrdup(inlined.items[i]));
	strings_free(&inlined);
}

static void put_site(struct explainer *e, struct seen_site seen)
{
	const struct site_source *source = e->source;
	uint64_t entered = source->map->functions.items[seen.index];
	uint64_t return_address = map_get(&e->entry_sleds, entered) +
				  source->map->binary.arch->site_origin + (uint64_t)seen.distance;
	const struct call_site *site = tail_graph_site(&e->graph, return_address);
	put_number(&e->out, source->first_id + seen.index);
	put_number(&e->out, zigzag(seen.distance));
	put_string(&e->out, name_as_called(source->symbols, site, entered));
	put_place(e, return_address);
	put_chain(e, site ? tail_graph_after_call(&e->graph, site, entered) : (tail_chain){ 0 },
		  site);
	put_links(e, entered);
}

void sites_write(struct trace_writer *writer, const struct site_source *source,
		 const struct seen_site *sites, size_t count)
{
	struct explainer e = { .source = source };
	tail_graph_init(&e.graph, source->map, source->symbols);
	vec_each (sled, &source->map->sleds)
		if (sled_is_entry(sled->kind) && sled->address)
			map_put(&e.entry_sleds, sled->function, sled->address);
	find_links(&e);
	for (size_t i = 0; i < count; i++) {
		put_site(&e, sites[i]);
		if (e.out.count >= NAMES_CHUNK_SIZE || i + 1 == count) {
			trace_writer_chunk(writer, (struct chunk_header){ .type = CHUNK_SITES },
					   e.out.items, e.out.count);
			e.out.count = 0;
		}
	}
	tail_graph_free(&e.graph);
	map_free(&e.entry_sleds);
	vec_free(&e.links);
	vec_free(&e.out);
}
