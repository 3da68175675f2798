/* Whole trace files. Checksums are repaired first, so that mutations reach the parsers. */
#include "replay.h"

static void reseal(uint8_t *data, size_t size)
{
	struct chunk_header header;
	for (size_t at = 0; at + sizeof header <= size; at++) {
		if (memcmp(data + at, CHUNK_MAGIC, sizeof header.magic) != 0)
			continue;
		memcpy(&header, data + at, sizeof header);
		chunk_header_swap(&header);
		if (header.stored_size > size - at - sizeof header)
			continue;
		chunk_seal(&header, data + at + sizeof header);
		memcpy(data + at, &header, sizeof header);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *copy = xmemdup(data, size, size + 1);
	reseal(copy, size);
	replay_file(fuzz_file(copy, size));
	free(copy);
	return 0;
}
