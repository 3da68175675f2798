#include "compat/xray/maps/map.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "compat/xray/formats/yaml_input.h"

enum { MACHO_64 = 0xcf, MACHO_MAGIC_REST = 0xfeedfa };

const char *const xray_sled_kinds[] = {
	"function-enter", "function-exit", "tail-exit", "log-args-enter",
	"custom-event",   "typed-event",   NULL
};

static bool read_elf(struct xray_map *map, const char *path, struct error *err)
{
	if (!binary_open(path, &map->sites.binary, err))
		return false;
	map->is_elf = true;
	if (!sled_map_read(&map->sites, err))
		return fail(err, ERROR_CORRUPT, XRAY_UNEVEN_MAP);
	if (!binary_section(&map->sites.binary, SLED_MAP_SECTION))
		return fail(err, ERROR_CORRUPT, XRAY_NO_MAP);
	vec_each (sled, &map->sites.sleds)
		xray_map_add(map, sled);
	xray_map_find_elf_symbols(map);
	return true;
}

enum { KEY_ID, KEY_ADDRESS, KEY_FUNCTION, KEY_KIND, KEY_ALWAYS, KEY_NAME, KEY_VERSION };

static bool take_value(struct yaml_input *in, unsigned key, void *context, struct error *err)
{
	struct xray_sled *entry = context;
	uint64_t version = 0;
	unsigned kind = 0;
	bool taken;
	switch (key) {
	case KEY_ID:
		return yaml_input_id(in, &entry->id, err);
	case KEY_ADDRESS:
		return yaml_input_number(in, UINT64_MAX, &entry->sled.address, err);
	case KEY_FUNCTION:
		return yaml_input_number(in, UINT64_MAX, &entry->sled.function, err);
	case KEY_KIND:
		taken = yaml_input_choice(in, xray_sled_kinds, &kind, err);
		entry->sled.kind = (uint8_t)kind;
		return taken;
	case KEY_ALWAYS:
		return yaml_input_bool(in, &entry->sled.always, err);
	case KEY_NAME:
		return yaml_input_bytes(in, NULL, err);
	default:
		taken = yaml_input_number(in, UINT8_MAX, &version, err);
		entry->sled.version = (uint8_t)version;
		return taken;
	}
}

static bool read_entries(struct xray_map *map, struct yaml_input *in, struct error *err)
{
	static const char *const names[] = {
		"id",      "address", "function", "kind", "always-instrument", "function-name",
		"version", NULL
	};
	static const struct yaml_keys keys = { names, (1 << KEY_NAME) - 1, take_value };
	if (in->event.type != YAML_SEQUENCE_START_EVENT)
		return yaml_input_is_empty(in) || yaml_input_reject(in, "a list of sleds", err);
	while (yaml_input_next(in, err)) {
		struct xray_sled entry = { 0 };
		if (in->event.type == YAML_SEQUENCE_END_EVENT)
			return true;
		if (!yaml_input_mapping(in, &keys, &entry, err))
			return false;
		xray_map_add_with_id(map, &entry.sled, entry.id);
	}
	return false;
}

static bool read_yaml(struct xray_map *map, struct file file, const char *path, struct error *err)
{
	struct yaml_input in;
	struct error cause;
	bool read = yaml_input_open(&in, file, path, &cause) && read_entries(map, &in, &cause);
	yaml_input_close(&in);
	return read || fail(err, ERROR_CORRUPT, "Failed loading YAML document from '%s'.\n%s", path,
			    cause.text);
}

static bool read_map(struct xray_map *map, struct file file, const char *path, struct error *err)
{
	uint8_t magic[4] = { 0 };
	if (!file.size)
		return fail(err, ERROR_CORRUPT,
			    "The file was not recognized as a valid object file");
	file_read(&file, 0, sizeof magic, magic);
	uint32_t little = load_le32(magic), big = __builtin_bswap32(little);
	if (!memcmp(magic, ELFMAG, SELFMAG))
		return read_elf(map, path, err);
	if (little >> 8 == MACHO_MAGIC_REST && magic[0] == MACHO_64)
		return xray_map_read_macho(map, &file, err);
	if (little >> 8 == MACHO_MAGIC_REST || big >> 8 == MACHO_MAGIC_REST || big == 0xcafebabe ||
	    !memcmp(magic, "MZ", 2) || !memcmp(magic, "\0asm", 4))
		return fail(err, ERROR_CORRUPT,
			    "File format not supported (only does ELF and Mach-O little endian "
			    "64-bit).");
	return read_yaml(map, file, path, err);
}

static bool check_kinds(const struct xray_map *map, struct error *err)
{
	vec_each (entry, &map->sleds)
		if (entry->sled.kind >= SLED_KIND_COUNT)
			return fail(err, ERROR_CORRUPT,
				    "The sled at %#" PRIx64 " has unknown kind %u.",
				    entry->sled.address, entry->sled.kind);
	return true;
}

bool xray_map_open(const char *path, struct xray_map *out, struct error *err)
{
	struct file file;
	*out = (struct xray_map){ 0 };
	if (access(path, R_OK))
		return fail(err, ERROR_OS, "%s", strerror(errno));
	if (!file_open(path, &file, err))
		return false;
	bool read = read_map(out, file, path, err) && check_kinds(out, err);
	file_close(&file);
	if (!read)
		xray_map_close(out);
	return read;
}

void xray_map_close(struct xray_map *map)
{
	vec_each (function, &map->functions) {
		free(function->symbol);
		free(function->file);
	}
	vec_free(&map->functions);
	vec_free(&map->sleds);
	map_free(&map->by_id);
	if (map->is_elf)
		sled_map_close(&map->sites);
	map->is_elf = false;
}
