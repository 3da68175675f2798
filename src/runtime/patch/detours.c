#include "runtime/patch/detours.h"

#include "arch/port.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/patch.h"
#include "runtime/sys/dynamic.h"
#include "runtime/sys/sys.h"

struct detour_list {
	const struct detour *items;
	uint32_t count;
};

static const struct plan_function *functions_of(const struct stub_image *image)
{
	return plan_items(image->base, struct plan_function, plan_of(image->base)->functions);
}

static struct detour_list lasting_detours(const struct stub_image *image)
{
	const struct plan *plan = plan_of(image->base);
	return (struct detour_list){ plan_items(image->base, struct detour, plan->detours),
				     plan->lasting_count };
}

static struct detour_list own_detours(const struct stub_image *image, uint32_t index)
{
	const struct plan_function *function = &functions_of(image)[index];
	return (struct detour_list){ lasting_detours(image).items + function->first_detour,
				     function->detour_count };
}

struct object detours_object(struct stub_image *image, uint32_t first_id)
{
	const struct plan *plan = plan_of(image->base);
	uintptr_t code = (uintptr_t)image->base + plan->code.offset;
	return (struct object){ .start = code,
				.size = plan->code.count,
				.bias = image->host.bias,
				.code = { { code, plan->code.count, PROT_READ | PROT_EXEC } },
				.map = image->base + plan->sleds.offset,
				.sled_count = plan->sleds.count,
				.function_count = plan->functions.count,
				.first_id = first_id,
				.image = image };
}

static bool holds(const struct stub_image *image, const struct detour *detour, const uint8_t *bytes)
{
	struct code code = object_code(&image->host, image->host.bias + (uintptr_t)detour->address);
	for (size_t i = 0; i < detour->size; i++)
		if (i >= code.size || code.bytes[i] != bytes[i])
			return false;
	return true;
}

static bool all_are_original(const struct stub_image *image, struct detour_list list)
{
	for (uint32_t i = 0; i < list.count; i++)
		if (!holds(image, &list.items[i], list.items[i].original))
			return false;
	return true;
}

/* With one store, if the bytes lie in one of the plan's blocks. */
static void store_code(const struct stub_image *image, const struct detour *detour,
		       const uint8_t *bytes)
{
	uintptr_t address = image->host.bias + (uintptr_t)detour->address;
	uintptr_t block = plan_of(image->base)->atomic_block;
	uintptr_t width = MIN(block, sizeof(uintptr_t));
	uintptr_t start = MIN(address, address - address % block + block - width);
	union {
		uint8_t bytes[sizeof(uintptr_t)];
		uintptr_t word;
		uint32_t half;
	} value = { 0 };
	if (address + detour->size > start + width) {
		for (size_t i = 0; i < detour->size; i++)
			store_relaxed((uint8_t *)address + i, bytes[i]);
	} else {
		for (uintptr_t at = start; at < start + width; at++)
			value.bytes[at - start] =
				at - address < detour->size ? bytes[at - address] : *(uint8_t *)at;
		if (width == sizeof value.word)
			*(volatile uintptr_t *)start = value.word;
		else
			*(volatile uint32_t *)start = value.half;
	}
	port_flush_code((const uint8_t *)address, detour->size);
}

static void write_all(const struct stub_image *image, struct detour_list list)
{
	for (uint32_t i = 0; i < list.count; i++)
		store_code(image, &list.items[i], list.items[i].patched);
}

/* What a debugger has changed since is left to it. */
static void undo_all(const struct stub_image *image, struct detour_list list)
{
	for (uint32_t i = 0; i < list.count; i++)
		if (holds(image, &list.items[i], list.items[i].patched))
			store_code(image, &list.items[i], list.items[i].original);
}

long detours_write(struct object *stubs, size_t *unknown)
{
	struct stub_image *image = stubs->image;
	long error = patch_set_writable(&image->host, true);
	image->has_lasting = !error && all_are_original(image, lasting_detours(image));
	if (image->has_lasting)
		write_all(image, lasting_detours(image));
	for (uint32_t i = 0; i < stubs->function_count; i++) {
		bool is_wanted = !error && stubs->detours[i] != DETOURS_LEAVING;
		bool fits = (image->has_lasting || !functions_of(image)[i].needs_lasting) &&
			    all_are_original(image, own_detours(image, i));
		*unknown += is_wanted && !fits;
		stubs->detours[i] = is_wanted && fits ? DETOURS_IN_PLACE : DETOURS_ABSENT;
		if (is_wanted && fits)
			write_all(image, own_detours(image, i));
	}
	patch_set_writable(&image->host, false);
	return error;
}

static bool is_traced(uintptr_t function)
{
	enum { HOP_AND_JUMP = 2 };
	bool on;
	for (int jumps = 0; jumps <= HOP_AND_JUMP; jumps++) {
		struct code code = objects_code(function);
		if (TARGET_OPS.find_entry(code, &on))
			return on || generation_paused;
		struct jump jump = TARGET_OPS.decode_stub(code);
		if (jump.kind != JUMP_DIRECT)
			break;
		function = (uintptr_t)jump.target;
	}
	return false;
}

void detours_avoid_doubles(struct object *stubs)
{
	const struct plan_function *functions = functions_of(stubs->image);
	for (uint32_t i = 0; i < stubs->function_count; i++)
		if (functions[i].import_name && stubs->detours[i] == DETOURS_IN_PLACE &&
		    is_traced(dynamic_find_function((const char *)stubs->image->base +
						    functions[i].import_name)))
			stubs->detours[i] = DETOURS_LEAVING;
}

void detours_withdraw(struct object *stubs)
{
	const struct stub_image *image = stubs->image;
	bool is_writable = false;
	for (uint32_t i = 0; i < stubs->function_count; i++) {
		if (stubs->detours[i] != DETOURS_LEAVING || stubs->states[i] != FUNCTION_OFF)
			continue;
		if (!is_writable && patch_set_writable(&image->host, true))
			return;
		is_writable = true;
		undo_all(image, own_detours(image, i));
		stubs->detours[i] = DETOURS_ABSENT;
	}
	if (is_writable)
		patch_set_writable(&image->host, false);
}

void detours_clear_lasting(void)
{
	for (struct stub_image *image = NULL; (image = stub_images_next(image));) {
		if (!image->has_lasting || patch_set_writable(&image->host, true))
			continue;
		undo_all(image, lasting_detours(image));
		patch_set_writable(&image->host, false);
		image->has_lasting = false;
	}
}

uintptr_t detours_past_import(const struct object *stubs, uintptr_t entry)
{
	const struct plan_function *functions = functions_of(stubs->image);
	uintptr_t base = (uintptr_t)stubs->image->base;
	uint32_t low = 0, high = stubs->function_count - 1;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (base + functions[middle].stub < entry)
			low = middle + 1;
		else
			high = middle;
	}
	return base + functions[low].stub == entry && functions[low].import_jump
		       ? base + functions[low].import_jump
		       : 0;
}
