/* Instrumentation maps in Mach-O and YAML. */
#include "compat/xray/maps/map.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct xray_map map;
	struct error err;
	if ((size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG)) ||
	    !xray_map_open(fuzz_file(data, size), &map, &err))
		return 0;
	vec_each (entry, &map.sleds)
		if (!xray_map_function(&map, entry->id) || !xray_sled_kinds[entry->sled.kind])
			abort();
	xray_map_close(&map);
	return 0;
}
