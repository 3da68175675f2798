#include "compat/xray/maps/names.h"

/* The bits of an id above these number a shared library. */
enum { FUNCTION_ID_BITS = 24 };

enum { TAIL_ANY = 1, TAIL_UNKNOWN_TARGET = 2 };

static void add_tail(struct xray_names *names, const struct map *ids, uint32_t id,
		     const struct sled *sled)
{
	const struct binary *binary = &names->sites.binary;
	struct sled_shape shape;
	bool decoded = binary_decode_sled(binary, sled, &shape);
	if (sled->kind != SLED_TAIL && !(decoded && shape.kind == SLED_TAIL))
		return;
	names->tails.items[id] |= TAIL_ANY;
	if (!decoded || shape.jump.kind == JUMP_NONE || shape.jump.kind == JUMP_COMPUTED ||
	    shape.jump.kind == JUMP_SLOT)
		names->tails.items[id] |= TAIL_UNKNOWN_TARGET;
	else
		map_put(&names->direct_tails,
			map_pair(id, (uint32_t)map_get(ids, shape.jump.target)), true);
}

static void find_tails(struct xray_names *names)
{
	struct map ids = { 0 };
	uint32_t id = 0;
	vec_extend(&names->tails, names->sites.functions.count + 1);
	for (size_t i = 0; i < names->sites.functions.count; i++)
		map_put(&ids, names->sites.functions.items[i], i + 1);
	vec_each (sled, &names->sites.sleds) {
		id += !id || sled->function != sled[-1].function;
		add_tail(names, &ids, id, sled);
	}
	map_free(&ids);
}

bool xray_names_open(const char *path, struct xray_names *out, struct error *err)
{
	*out = (struct xray_names){ 0 };
	if (!sled_map_open(path, &out->sites, err))
		return false;
	if (!out->sites.sleds.count) {
		sled_map_close(&out->sites);
		return fail(err, ERROR_CORRUPT, "%s has no sleds, so it cannot have written a log",
			    path);
	}
	out->symbols = symbols_open(&out->sites.binary);
	out->build_id = binary_build_id(&out->sites.binary);
	find_tails(out);
	return true;
}

void xray_names_close(struct xray_names *names)
{
	symbols_close(names->symbols);
	sled_map_close(&names->sites);
	free(names->build_id);
	vec_free(&names->tails);
	map_free(&names->direct_tails);
}

static bool has_id(const struct xray_names *names, int32_t id)
{
	return id > 0 && (size_t)id <= names->sites.functions.count;
}

bool xray_names_address(struct xray_names *names, int32_t id, uint64_t *out)
{
	if (has_id(names, id))
		*out = names->sites.functions.items[id - 1];
	else if (id && !((uint32_t)id >> FUNCTION_ID_BITS))
		names->id_out_of_range = MAX(names->id_out_of_range, id);
	return has_id(names, id);
}

bool xray_names_tail_reaches(struct xray_names *names, int32_t from, int32_t to)
{
	if (!has_id(names, from))
		return true;
	uint8_t tails = names->tails.items[from];
	if (!tails)
		names->id_without_tail = from;
	/* A target without an id here, such as a PLT stub, may be a library's function. */
	return !tails || tails & TAIL_UNKNOWN_TARGET ||
	       map_get(&names->direct_tails,
		       map_pair((uint32_t)from, has_id(names, to) ? (uint32_t)to : 0));
}
