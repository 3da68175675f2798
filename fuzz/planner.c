/* The planner of --patch and --library-calls. Beyond not crashing, its plan must hold together. */
#include "sites/patch/planner.h"
#include "base/map.h"
#include "format/plan.h"
#include "fuzz.h"

static bool wants_some(void *context, const struct patch_function *function)
{
	(void)context;
	return function->address % 3 == 0;
}

/* No byte is replaced twice, and every fixup lies in the image. */
static void check(const struct patch_plan *made)
{
	const uint8_t *image = made->bytes.items;
	const struct plan *plan = plan_of(image);
	const struct detour *detours = plan_items(image, struct detour, plan->detours);
	const struct plan_fixup *fixups = plan_items(image, struct plan_fixup, plan->fixups);
	struct map replaced = { 0 };
	if (plan->functions.count != made->patched.count)
		abort();
	for (uint32_t i = 0; i < plan->detours.count; i++) {
		for (uint64_t at = detours[i].address; at - detours[i].address < detours[i].size;
		     at++) {
			if (map_get(&replaced, at))
				abort();
			map_put(&replaced, at, 1);
		}
	}
	for (uint32_t i = 0; i < plan->fixups.count; i++)
		if (fixups[i].offset + sizeof(uint32_t) > plan->image_size)
			abort();
	map_free(&replaced);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sled_map map;
	struct patch_plan plan;
	struct error err;
	if (!sled_map_open(fuzz_file(data, size), &map, &err))
		return 0;
	struct symbols *symbols = symbols_open(&map.binary);
	const struct patch_request requests[] = { { true, true, NULL, NULL },
						  { true, false, wants_some, NULL } };
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		if (patch_plan_make(&map, symbols, &requests[i], &plan, &err))
			check(&plan);
		patch_plan_free(&plan);
	}
	symbols_close(symbols);
	sled_map_close(&map);
	return 0;
}
