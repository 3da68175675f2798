#include "compat/xray/maps/names.h"

#include <inttypes.h>

#include "object/symbols.h"
#include "sites/sled_map.h"

/* The bits of an id above these number a shared library. */
enum { FUNCTION_ID_BITS = 24 };

enum { TAIL_ANY = 1, TAIL_UNKNOWN_TARGET = 2 };

struct foreign_names {
	struct xray_namer namer;
	struct sled_map sites;
	struct symbols *symbols;
	char *build_id;
	struct catalog *catalog;
	VEC(int32_t) ids;        /* by index in the catalog */
	VEC(uint8_t) tails;      /* by id: what kinds of tail call the function makes */
	struct map direct_tails; /* the ids of a caller and its target */
	/* Signs that another program wrote the log; 0 if there are none. */
	int32_t id_out_of_range, id_without_tail;
};

static void add_tail(struct foreign_names *names, const struct map *ids, uint32_t id,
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

static void find_tails(struct foreign_names *names)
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

static bool has_id(const struct foreign_names *names, int32_t id)
{
	return id > 0 && (size_t)id <= names->sites.functions.count;
}

static uint32_t add_function(struct xray_namer *namer, int32_t id)
{
	struct foreign_names *names = (struct foreign_names *)namer;
	struct function function = { 0 };
	char *name = NULL;
	if (has_id(names, id)) {
		function.address = names->sites.functions.items[id - 1];
		struct location location = symbols_locate(names->symbols, function.address);
		name = symbols_name(names->symbols, function.address);
		function.object = names->sites.binary.path;
		function.build_id = names->build_id;
		function.file = location.file;
		function.line = location.line;
	} else if (!((uint32_t)id >> FUNCTION_ID_BITS)) {
		names->id_out_of_range = MAX(names->id_out_of_range, id);
	}
	function.named = name;
	if (!name)
		name = function.object ? xasprintf("%s+0x%" PRIx64, lbasename(function.object),
						   function.address)
				       : xasprintf("#%d", id);
	uint32_t index = catalog_add_named(names->catalog, function, name);
	vec_extend(&names->ids, (size_t)index + 1);
	names->ids.items[index] = id;
	free(function.file);
	return index;
}

static bool tail_reaches(struct xray_namer *namer, uint32_t caller, uint32_t callee)
{
	struct foreign_names *names = (struct foreign_names *)namer;
	int32_t from = names->ids.items[caller], to = names->ids.items[callee];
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

struct foreign_names *xray_names_open(const char *path, struct error *err)
{
	struct foreign_names names = { .namer = { add_function, tail_reaches } };
	if (!sled_map_open(path, &names.sites, err))
		return NULL;
	if (!names.sites.sleds.count) {
		sled_map_close(&names.sites);
		error_set(err, ERROR_CORRUPT, "%s has no sleds, so it cannot have written a log",
			  path);
		return NULL;
	}
	names.symbols = symbols_open(&names.sites.binary);
	names.build_id = binary_build_id(&names.sites.binary);
	find_tails(&names);
	return xmemdup(&names, sizeof names, sizeof names);
}

void xray_names_close(struct foreign_names *names)
{
	symbols_close(names->symbols);
	sled_map_close(&names->sites);
	free(names->build_id);
	vec_free(&names->ids);
	vec_free(&names->tails);
	map_free(&names->direct_tails);
	free(names);
}

struct xray_namer *xray_names_namer(struct foreign_names *names, struct catalog *catalog)
{
	names->catalog = catalog;
	return &names->namer;
}

void xray_names_check(struct foreign_names *names, struct trace *trace)
{
	if (!names) {
		trace_warn(trace,
			   "an XRay log has no names; -m BINARY takes them from the program");
		return;
	}
	if (names->id_out_of_range)
		trace_warn(trace,
			   "%s cannot have written this log, so the names are wrong: the log calls "
			   "function %d, and it has only %zu",
			   names->sites.binary.path, names->id_out_of_range,
			   names->sites.functions.count);
	else if (names->id_without_tail)
		trace_warn(trace,
			   "%s cannot have written this log, so the names are wrong: the log has a "
			   "tail call in function %d, which makes none",
			   names->sites.binary.path, names->id_without_tail);
	names->id_out_of_range = names->id_without_tail = 0;
}
