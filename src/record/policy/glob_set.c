#include "record/policy/glob_set.h"

#include "base/names.h"

enum { EMPTY_HASH = 1 };

static uint64_t hash_next(uint64_t hash, char next)
{
	return (hash ^ (uint8_t)next) * 0x9e3779b97f4a7c15;
}

static uint64_t hash_of(const char *text)
{
	uint64_t hash = EMPTY_HASH;
	while (*text)
		hash = hash_next(hash, *text++);
	return hash;
}

static void file_under(struct glob_set *set, struct map *map, uint64_t key, struct glob_link link)
{
	link.next = (uint32_t)map_get(map, key);
	vec_push(&set->links, link);
	map_put(map, key, set->links.count);
}

/* The search stops at a bracket or a backslash, after which characters need not stand for
 * themselves. */
static const char *longest_plain_part(const char *glob, size_t *length)
{
	const char *longest = glob;
	*length = 0;
	for (const char *at = glob;; at++) {
		size_t plain = strcspn(at, "*?[\\");
		if (plain > *length) {
			longest = at;
			*length = plain;
		}
		at += plain;
		if (*at != '*' && *at != '?')
			return longest;
	}
}

void glob_set_add(struct glob_set *set, const char *glob, uint32_t number)
{
	struct glob_link link = { glob, number, 0 };
	size_t length;
	const char *part = longest_plain_part(glob, &length);
	file_under(set, &set->by_text, hash_of(glob), link);
	if (length == strlen(glob))
		return;
	uint64_t hash = EMPTY_HASH;
	for (size_t i = 0; i < length; i++)
		map_put(&set->part_starts, hash = hash_next(hash, part[i]), 1);
	file_under(set, &set->by_part, hash, link);
}

static void try_links(const struct glob_set *set, uint64_t first, const char *name,
		      glob_matches *out)
{
	for (uint64_t at = first; at; at = set->links.items[at - 1].next)
		if (name_matches(set->links.items[at - 1].glob, name))
			vec_push(out, set->links.items[at - 1].number);
}

void glob_set_find(const struct glob_set *set, const char *name, glob_matches *out)
{
	try_links(set, map_get(&set->by_text, hash_of(name)), name, out);
	try_links(set, map_get(&set->by_part, EMPTY_HASH), name, out);
	for (const char *start = name; *start && set->part_starts.count; start++) {
		uint64_t hash = EMPTY_HASH;
		for (const char *at = start;
		     *at && map_get(&set->part_starts, hash = hash_next(hash, *at)); at++)
			try_links(set, map_get(&set->by_part, hash), name, out);
	}
}

void glob_set_free(struct glob_set *set)
{
	vec_free(&set->links);
	map_free(&set->by_text);
	map_free(&set->by_part);
	map_free(&set->part_starts);
}
