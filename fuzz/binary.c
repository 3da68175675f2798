/* Sled maps in ELF files, and the decoders on the code that they point to. */
#include "fuzz.h"
#include "sites/sled_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sled_map map;
	const struct binary *binary = &map.binary;
	struct error err;
	if (!sled_map_open(fuzz_file(data, size), &map, &err))
		return 0;
	free(binary_build_id(binary));
	vec_each (sled, &map.sleds) {
		struct sled_shape shape;
		binary_decode_sled(binary, sled, &shape);
		if (binary->arch)
			binary->arch->frame_size(binary_code(binary, sled->function));
	}
	sled_map_close(&map);
	return 0;
}
