/* Usage: patch_file PROGRAM TRAMPOLINE-ADDRESS on|off
 * Patches every sled in the file itself, for a CPU on which the runtime cannot be built. A sled's
 * tag is its function's number and then, in one hexadecimal digit, its true kind. */
#include <stdio.h>

#include "sites/sled_map.h"

static long file_offset(const struct binary *binary, uint64_t address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return (long)(segment.p_offset + address - segment.p_vaddr);
	return -1;
}

static bool patch_sleds(const struct sled_map *map, uint64_t trampoline, bool on, FILE *file)
{
	const struct binary *binary = &map->binary;
	uint32_t function = 0;
	vec_each (sled, &map->sleds) {
		struct code code = binary_code(binary, sled->address);
		struct sled_shape shape;
		struct patch patch;
		function += sled_is_entry(sled->kind);
		if (!binary->arch->decode(code, sled->kind, &shape))
			return false;
		binary->arch->plan_patch(code, &shape, function << 4 | shape.kind, trampoline,
					 &patch);
		if (fseek(file, file_offset(binary, sled->address), SEEK_SET) ||
		    fwrite(on ? patch.on : patch.off, on ? patch.size : patch.head_size, 1, file) !=
			    1)
			return false;
	}
	return true;
}

int main(int count, char **arguments)
{
	struct sled_map map;
	struct error err;
	if (count != 4 || !sled_map_open(arguments[1], &map, &err))
		return 2;
	FILE *file = fopen(arguments[1], "r+");
	bool done = file && patch_sleds(&map, strtoull(arguments[2], NULL, 16),
					!strcmp(arguments[3], "on"), file);
	sled_map_close(&map);
	return !file || fclose(file) || !done;
}
