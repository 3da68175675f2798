#include "compat/xray/runtime/registry.h"

#include "compat/xray/runtime/ready.h"
#include "fluoro/xray.h"
#include "format/slot.h"
#include "runtime/patch/loader.h"
#include "runtime/sys/sys.h"

#define SLOT_ID_LIMIT (UINT32_C(1) << (32 - TAG_KIND_BITS))

static struct registered_object entries[REGISTRY_LIMIT];
static int32_t entry_count;
static uint32_t next_slot_id = 1;

static size_t tables_size(const struct object *object)
{
	return ((size_t)object->function_count + 2) * (sizeof(uint32_t) + sizeof(uint8_t));
}

static bool index_functions(struct registered_object *entry)
{
	const struct object *object = &entry->object;
	entry->first_sleds = sys_allocate(tables_size(object));
	if (!entry->first_sleds)
		return false;
	entry->patched = (uint8_t *)(entry->first_sleds + object->function_count + 2);
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);)
		entry->first_sleds[walk.function + 1] = (uint32_t)walk.next;
	return true;
}

int32_t registry_add(const void *map)
{
	int32_t number = entry_count;
	struct object object;
	if (number == REGISTRY_LIMIT || !loader_read_object(map, &object) ||
	    object.function_count >> ID_FUNCTION_BITS ||
	    object.function_count > SLOT_ID_LIMIT - next_slot_id)
		return -1;
	object.first_id = next_slot_id;
	object.running = true;
	struct registered_object *entry = &entries[number];
	*entry = (struct registered_object){ .object = object };
	if (!index_functions(entry))
		return -1;
	if (!xray_only_listens)
		entry->listed = objects_add(&object);
	next_slot_id += object.function_count;
	store_release(&entry_count, number + 1);
	return number;
}

struct registered_object *registry_object(int32_t number)
{
	return number >= 0 && number < load_acquire(&entry_count) ? &entries[number] : NULL;
}

struct registered_object *registry_open_object(int32_t number)
{
	struct registered_object *entry = registry_object(number);
	return entry && !load_acquire(&entry->closed) ? entry : NULL;
}

struct object registry_function(const struct registered_object *entry, uint32_t function)
{
	const uint32_t *bounds = &entry->first_sleds[function];
	return object_part(&entry->object, function, bounds[0], bounds[1] - bounds[0]);
}

static uint32_t function_of_event(const struct object *object, uintptr_t address)
{
	uint32_t function = 0;
	uint64_t nearest = 0;
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);) {
		if (walk.sled.address < address && walk.sled.address > nearest) {
			nearest = walk.sled.address;
			function = walk.function;
		}
	}
	return function;
}

/* Under Fluoro's recording all sleds are on, so leave out those that the API has not patched. */
static bool is_wanted(const struct registered_object *entry, const struct sled_report *report)
{
	uint32_t count = load_relaxed(&entry->patched_count);
	if (!xray_only_listens || count == entry->object.function_count)
		return true;
	if (!count)
		return false;
	uint32_t function = report->function ? report->function
					     : function_of_event(&entry->object, report->address);
	return load_relaxed(&entry->patched[function]);
}

static int32_t pack(uint32_t function, int32_t object)
{
	return (int32_t)((uint32_t)object << ID_FUNCTION_BITS | function);
}

bool registry_identify(const struct sled_report *report, int32_t *id)
{
	for (int32_t number = 0, count = load_acquire(&entry_count); number < count; number++) {
		const struct registered_object *entry = &entries[number];
		if (report->address - entry->object.start < entry->object.size &&
		    !load_acquire(&entry->closed)) {
			*id = pack(report->function, number);
			return is_wanted(entry, report);
		}
	}
	return false;
}

int32_t registry_id_of_slot(uint32_t function)
{
	int32_t low = 0, high = load_acquire(&entry_count);
	while (high - low > 1) {
		int32_t middle = (low + high) / 2;
		*(entries[middle].object.first_id <= function ? &low : &high) = middle;
	}
	return pack(function - entries[low].object.first_id + 1, low);
}

bool registry_is_partly_patched(void)
{
	for (int32_t number = 0, count = load_acquire(&entry_count); number < count; number++) {
		uint32_t patched = load_acquire(&entries[number].patched_count);
		if (patched && patched != entries[number].object.function_count)
			return true;
	}
	return false;
}

int32_t __xray_pack_id(int32_t function, int32_t object)
{
	return pack((uint32_t)__xray_unpack_function_id(function), object);
}

int32_t __xray_unpack_function_id(int32_t id)
{
	return id & ((1 << ID_FUNCTION_BITS) - 1);
}

int32_t __xray_unpack_object_id(int32_t id)
{
	return (int32_t)((uint32_t)id >> ID_FUNCTION_BITS);
}

size_t __xray_num_objects(void)
{
	return xray_ready() ? (size_t)load_acquire(&entry_count) : 0;
}

size_t __xray_max_function_id_in_object(int32_t object)
{
	const struct registered_object *entry = xray_ready() ? registry_object(object) : NULL;
	return entry ? entry->object.function_count : 0;
}

size_t __xray_max_function_id(void)
{
	return __xray_max_function_id_in_object(0);
}

uintptr_t __xray_function_address_in_object(int32_t function, int32_t object)
{
	const struct registered_object *entry = xray_ready() ? registry_open_object(object) : NULL;
	if (!entry || function < 1 || (uint32_t)function > entry->object.function_count)
		return 0;
	struct object part = registry_function(entry, (uint32_t)function);
	struct sled_walk walk = { .object = &part };
	sled_walk_next(&walk);
	return (uintptr_t)walk.sled.function;
}

uintptr_t __xray_function_address(int32_t id)
{
	return __xray_function_address_in_object(__xray_unpack_function_id(id),
						 __xray_unpack_object_id(id));
}
