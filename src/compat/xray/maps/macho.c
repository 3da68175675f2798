/* Reads the sleds and symbols of a 64-bit little-endian Mach-O file. It needs so little of the
 * format that it parses the load commands itself. */
#include <sys/mman.h>

#include "base/cursor.h"
#include "compat/xray/maps/map.h"

enum {
	HEADER_SIZE = 32,
	SEGMENT_SIZE = 72,
	SECTION_SIZE = 80,
	SYMBOL_SIZE = 16,
	RELOCATION_SIZE = 8,
	NAME_SIZE = 16,
	COMMAND_SYMBOLS = 0x2,
	COMMAND_SEGMENT = 0x19,
	CPU_ARM64 = 0x0100000c,
	ARM64_SUBTRACTOR = 1,
	X86_64_SUBTRACTOR = 5,
	SYMBOL_TYPE_MASK = 0xee,
	SYMBOL_IN_SECTION = 0x0e,
};

struct macho {
	struct cursor file;
	unsigned subtractor;
	bool has_map;
	uint64_t map_address;
	struct cursor map, relocations, symbols, strings;
};

static struct cursor slice(struct cursor *whole, uint64_t offset, uint64_t size)
{
	whole->overrun |= offset > whole->size || size > whole->size - offset;
	return whole->overrun ? cursor_over(whole->data, 0)
			      : cursor_over(whole->data + offset, (size_t)size);
}

static void read_segment(struct macho *macho, const struct cursor *command)
{
	for (size_t at = SEGMENT_SIZE; at + SECTION_SIZE <= command->size; at += SECTION_SIZE) {
		const uint8_t *section = command->data + at;
		if (macho->has_map ||
		    strncmp((const char *)section, SLED_MAP_SECTION, NAME_SIZE) != 0)
			continue;
		macho->has_map = true;
		macho->map_address = load_le64(section + 32);
		macho->map = slice(&macho->file, load_le32(section + 48), load_le64(section + 40));
		macho->relocations = slice(&macho->file, load_le32(section + 56),
					   (uint64_t)load_le32(section + 60) * RELOCATION_SIZE);
	}
}

static void read_commands(struct macho *macho)
{
	struct cursor *file = &macho->file;
	const uint8_t *header = cursor_bytes(file, HEADER_SIZE);
	if (!header)
		return;
	macho->subtractor =
		load_le32(header + 4) == CPU_ARM64 ? ARM64_SUBTRACTOR : X86_64_SUBTRACTOR;
	for (uint32_t left = load_le32(header + 16); left && !file->overrun; left--) {
		size_t start = file->pos;
		uint64_t type = cursor_uint(file, 4), size = cursor_uint(file, 4);
		cursor_bytes(file, size - 8);
		struct cursor command = slice(file, start, size);
		if (type == COMMAND_SEGMENT) {
			read_segment(macho, &command);
		} else if (type == COMMAND_SYMBOLS && command.size >= 24) {
			const uint8_t *fields = command.data + 8;
			macho->symbols = slice(file, load_le32(fields),
					       (uint64_t)load_le32(fields + 4) * SYMBOL_SIZE);
			macho->strings = slice(file, load_le32(fields + 8), load_le32(fields + 12));
		}
	}
}

/* In an object file a word is its stored value, plus one symbol and minus another. */
static void relocate(const struct macho *macho, uint8_t *entries)
{
	for (size_t at = 0; at < macho->relocations.size; at += RELOCATION_SIZE) {
		uint64_t offset = load_le32(macho->relocations.data + at);
		uint32_t info = load_le32(macho->relocations.data + at + 4);
		size_t symbol = (size_t)(info & 0xffffff) * SYMBOL_SIZE;
		bool names_symbol = info >> 27 & 1;
		if (!names_symbol || symbol >= macho->symbols.size || offset + 8 > macho->map.size)
			continue;
		uint64_t value = load_le64(macho->symbols.data + symbol + 8);
		store_le64(entries + offset,
			   load_le64(entries + offset) +
				   (info >> 28 == macho->subtractor ? -value : value));
	}
}

static void read_sleds(const struct macho *macho, struct xray_map *map)
{
	const struct sled_layout layout = { .word_size = 8 };
	uint8_t *entries = xmemdup(macho->map.data, macho->map.size, macho->map.size + 1);
	relocate(macho, entries);
	for (size_t at = 0; at < macho->map.size; at += sled_entry_size(layout)) {
		struct sled sled = sled_parse(layout, entries + at, macho->map_address + at);
		xray_map_add(map, &sled);
	}
	free(entries);
}

static void read_symbols(const struct macho *macho, struct xray_map *map)
{
	struct map by_address = { 0 };
	for (size_t at = 0; at < macho->symbols.size; at += SYMBOL_SIZE) {
		const uint8_t *symbol = macho->symbols.data + at;
		struct cursor strings = macho->strings;
		cursor_bytes(&strings, load_le32(symbol));
		const char *name = cursor_string(&strings);
		/* C's names begin with an underscore; the assembler's own labels do not. */
		if ((symbol[4] & SYMBOL_TYPE_MASK) == SYMBOL_IN_SECTION && *name == '_')
			map_put(&by_address, load_le64(symbol + 8), (uintptr_t)(name + 1));
	}
	vec_each (function, &map->functions) {
		const char *name = map_get_pointer(&by_address, function->address);
		function->symbol = name ? xstrdup(name) : NULL;
	}
	map_free(&by_address);
}

static bool read_macho(struct macho *macho, struct xray_map *map, struct error *err)
{
	read_commands(macho);
	if (macho->file.overrun)
		return fail(err, ERROR_CORRUPT, "The Mach-O file is damaged or cut short.");
	if (!macho->has_map)
		return fail(err, ERROR_CORRUPT, XRAY_NO_MAP);
	if (macho->map.size % sled_entry_size((struct sled_layout){ .word_size = 8 }))
		return fail(err, ERROR_CORRUPT, XRAY_UNEVEN_MAP);
	read_sleds(macho, map);
	read_symbols(macho, map);
	return true;
}

bool xray_map_read_macho(struct xray_map *map, const struct file *file, struct error *err)
{
	size_t size = (size_t)file->size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	if (bytes == MAP_FAILED)
		return fail_os(err, "Cannot map the file");
	bool read = read_macho(&(struct macho){ .file = cursor_over(bytes, size) }, map, err);
	munmap(bytes, size);
	return read;
}
