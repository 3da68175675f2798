#include "trace/read/call_sites.h"

#include "base/cursor.h"

enum { LIST_LIMIT = 64 };

/* With a NULL `trace`, parsing only checks a record and finds its end. */
struct site_parser {
	struct cursor cursor;
	struct name_table *names;
	struct trace *trace;
};

static uint64_t parse_count(struct site_parser *p)
{
	uint64_t count = cursor_varint(&p->cursor);
	p->cursor.overrun |= count > LIST_LIMIT;
	return p->cursor.overrun ? 0 : count;
}

static void parse_frames(struct site_parser *p, const char *label, frame_vec *out)
{
	for (uint64_t left = parse_count(p); left; left--) {
		const char *name = cursor_string(&p->cursor);
		if (p->trace && out)
			vec_push(out, catalog_add_named(
					      p->trace->catalog, (struct function){ .named = true },
					      *name ? concat(name, label, NULL)
						    : xstrdup("[possibly missing frames]")));
	}
}

/* The catalog entry to show for `entered`: itself, or one with the alias or the call site. */
static uint32_t name_entry(struct trace *trace, uint32_t entered, const char *alias,
			   const char *file, uint64_t line)
{
	struct function function = trace->catalog->functions.items[entered];
	bool placed = trace->catalog->by_site && *file;
	if (!*alias && !placed)
		return entered;
	const char *name = *alias ? alias : function.name;
	function.named = true;
	function.stands_for = entered + 1;
	if (*alias) /* the location is that of only one of the folded functions */
		function.file = NULL, function.line = 0;
	return catalog_add_named(
		trace->catalog, function,
		placed ? xasprintf("%s (called at %s:%u)", name, lbasename(file), (unsigned)line)
		       : xstrdup(name));
}

static uint64_t parse_site(struct site_parser *p, struct site *site)
{
	struct cursor *c = &p->cursor;
	uint32_t id = (uint32_t)cursor_varint(c), distance = (uint32_t)unzigzag(cursor_varint(c));
	const char *alias = cursor_string(c), *file = cursor_string(c);
	uint64_t line = cursor_varint(c);
	parse_frames(p, " [inlined]",
		     p->trace && p->trace->catalog->by_site ? &site->frames : NULL);
	size_t inlined = site->frames.count;
	parse_frames(p, " [inferred]", &site->frames);
	for (uint64_t left = parse_count(p); left; left--) {
		uint32_t from = (uint32_t)cursor_varint(c);
		struct site_link link = { p->trace ? names_function(p->names, p->trace, from) : 0,
					  { 0 } };
		parse_frames(p, " [inferred]", &link.frames);
		if (link.frames.count)
			vec_push(&site->links, link);
	}
	if (!p->trace)
		return map_pair(id, distance);
	site->entered = names_function(p->names, p->trace, id);
	/* The line is that of the call, so it goes to the first function that was not inlined. */
	bool called = site->frames.count == inlined;
	site->shown = name_entry(p->trace, site->entered, alias, called ? file : "", line);
	if (!called)
		site->frames.items[inlined] =
			name_entry(p->trace, site->frames.items[inlined], "", file, line);
	return map_pair(id, distance);
}

bool sites_add(struct call_site_table *sites, byte_vec *payload)
{
	struct site_parser parser = { .cursor = cursor_over(payload->items, payload->count) };
	while (cursor_more(&parser.cursor)) {
		uint64_t record =
			map_pair((uint32_t)sites->payloads.count, (uint32_t)parser.cursor.pos);
		uint64_t key = parse_site(&parser, &(struct site){ 0 });
		if (!parser.cursor.overrun)
			map_put(&sites->records, key, record + 1);
		sites->size += 3 * sizeof(struct map_entry);
	}
	sites->size += payload->capacity;
	vec_push(&sites->payloads, *payload);
	*payload = (byte_vec){ 0 };
	return !parser.cursor.overrun;
}

uint32_t sites_find(struct call_site_table *sites, struct name_table *names, struct trace *trace,
		    uint32_t id, int32_t distance)
{
	uint64_t key = map_pair(id, (uint32_t)distance), record = map_get(&sites->records, key);
	if (record && !map_get(&sites->numbers, key)) {
		const byte_vec *payload = &sites->payloads.items[(record - 1) >> 32];
		struct site_parser parser = { cursor_over(payload->items, payload->count), names,
					      trace };
		struct site site = { 0 };
		parser.cursor.pos = (uint32_t)(record - 1);
		parse_site(&parser, &site);
		bool matters = site.frames.count || site.links.count || site.shown != site.entered;
		if (matters)
			vec_push(&sites->all, xmemdup(&site, sizeof site, sizeof site));
		map_put(&sites->numbers, key, matters ? sites->all.count + 1 : 1);
	}
	return record ? (uint32_t)map_get(&sites->numbers, key) - 1 : 0;
}

void sites_free(struct call_site_table *sites)
{
	vec_each (site, &sites->all) {
		vec_each (link, &(*site)->links)
			vec_free(&link->frames);
		vec_free(&(*site)->links);
		vec_free(&(*site)->frames);
		free(*site);
	}
	vec_each (payload, &sites->payloads)
		vec_free(payload);
	vec_free(&sites->all);
	vec_free(&sites->payloads);
	map_free(&sites->records);
	map_free(&sites->numbers);
}
