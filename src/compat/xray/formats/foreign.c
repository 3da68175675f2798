#include "compat/xray/formats/foreign.h"

#include <inttypes.h>

#include "compat/xray/formats/log.h"
#include "compat/xray/formats/rules.h"
#include "compat/xray/maps/names.h"

struct foreign_names {
	struct xray_namer namer;
	struct xray_names names;
	struct catalog *catalog;
	VEC(int32_t) ids; /* by function */
};

static uint32_t add_named_function(struct xray_namer *base, int32_t id)
{
	struct foreign_names *namer = (struct foreign_names *)base;
	struct xray_names *names = &namer->names;
	struct function function = { 0 };
	if (xray_names_address(names, id, &function.address)) {
		struct location location = symbols_locate(names->symbols, function.address);
		function.name = symbols_name(names->symbols, function.address);
		function.object = names->sites.binary.path;
		function.build_id = names->build_id;
		function.file = location.file;
		function.line = location.line;
	}
	function.named = function.name;
	if (!function.named)
		function.name = function.object
					? xasprintf("%s+0x%" PRIx64, lbasename(function.object),
						    function.address)
					: xasprintf("#%d", id);
	uint32_t index = catalog_add(namer->catalog, &function);
	vec_extend(&namer->ids, (size_t)index + 1);
	namer->ids.items[index] = id;
	free(function.name);
	free(function.file);
	return index;
}

static bool tail_reaches(struct xray_namer *base, uint32_t from, uint32_t to)
{
	struct foreign_names *namer = (struct foreign_names *)base;
	return xray_names_tail_reaches(&namer->names, namer->ids.items[from], namer->ids.items[to]);
}

static bool recognises(const struct file *file)
{
	return xray_format_of(file) != XRAY_FORMAT_NONE;
}

static struct foreign_names *open_names(const char *binary, struct error *err)
{
	struct foreign_names namer = { .namer = { add_named_function, tail_reaches } };
	if (!xray_names_open(binary, &namer.names, err))
		return NULL;
	return xmemdup(&namer, sizeof namer, sizeof namer);
}

static void close_names(struct foreign_names *namer)
{
	xray_names_close(&namer->names);
	vec_free(&namer->ids);
	free(namer);
}

static struct trace *open_log(const char *path, struct catalog *catalog,
			      struct foreign_names *namer, struct error *err)
{
	if (namer)
		namer->catalog = catalog;
	return xray_open_any(path, catalog, namer ? &namer->namer : NULL, err);
}

static void check_names(struct foreign_names *namer, struct trace *trace)
{
	if (!namer) {
		trace_warn(trace,
			   "an XRay log has no names; -m BINARY takes them from the program");
		return;
	}
	struct xray_names *names = &namer->names;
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

const struct foreign_format xray_foreign_format = {
	recognises, open_names, close_names, open_log, xray_replay_any, check_names,
};
