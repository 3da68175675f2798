/* Sled maps in ELF files, and the decoders on the code that they point to. */
#include "object/binary.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct binary binary;
	struct error err;
	if (!binary_open(fuzz_file(data, size), &binary, &err))
		return 0;
	free(binary_build_id(&binary));
	binary_needs(&binary, "libc");
	binary_is_dynamic(&binary);
	vec_each (sled, &binary.sleds) {
		struct sled_shape shape;
		if (!binary.arch)
			break;
		binary.arch->decode(binary_code(&binary, sled->address), sled->kind, &shape);
		binary.arch->frame_size(binary_code(&binary, sled->function));
	}
	binary_close(&binary);
	return 0;
}
