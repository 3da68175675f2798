#include "sites/compiler_bugs.h"

static bool returns_by_helper(const struct compiler_bug *bug, const struct symbols *symbols,
			      struct jump jump)
{
	size_t count;
	if (!bug->return_helper || jump.kind != JUMP_DIRECT)
		return false;
	const struct symbol *targets = symbols_at(symbols, jump.target, &count);
	for (size_t i = 0; i < count; i++)
		if (!strncmp(targets[i].name, bug->return_helper, strlen(bug->return_helper)))
			return true;
	return false;
}

unsigned sled_true_kind(const struct binary *binary, const struct symbols *symbols,
			const struct sled *sled)
{
	struct sled_shape shape;
	if (!binary_decode_sled(binary, sled, &shape))
		return sled->kind;
	for (const struct compiler_bug *bug = binary->arch->bugs; bug && bug->effect; bug++)
		if (returns_by_helper(bug, symbols, shape.jump))
			return SLED_EXIT;
	return shape.kind;
}

bool compiler_bug_shows(const struct compiler_bug *bug, const struct sled_map *map,
			const struct symbols *symbols)
{
	const struct sled *first = map->sleds.items;
	vec_each (sled, &map->sleds) {
		struct sled_shape shape;
		if (binary_decode_sled(&map->binary, sled, &shape) &&
		    returns_by_helper(bug, symbols, shape.jump))
			return true;
		if (sled != vec_last(&map->sleds) && sled[1].function == sled->function)
			continue;
		if (bug->shows_in && bug->shows_in(first, (size_t)(sled + 1 - first)))
			return true;
		first = sled + 1;
	}
	return false;
}

char *compiler_bug_flags(const struct compiler_bug *bug)
{
	return concat(bug->flags[0], bug->flags[1] ? " " : "", bug->flags[1], NULL);
}
