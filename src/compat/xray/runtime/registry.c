#include "compat/xray/runtime/registry.h"

#include "compat/xray/runtime/start.h"
#include "fluoro/xray.h"
#include "format/slot.h"
#include "runtime/patch/loader.h"
#include "runtime/sys/sys.h"

#define SLOT_ID_LIMIT (UINT32_C(1) << (32 - TAG_KIND_BITS))

static struct member members[MEMBER_LIMIT];
static int32_t member_count;
static uint32_t next_slot_id = 1;

static size_t tables_size(const struct object *object)
{
	return ((size_t)object->function_count + 2) * (sizeof(uint32_t) + sizeof(uint8_t));
}

static bool index_functions(struct member *member)
{
	const struct object *object = &member->object;
	member->first_sleds = sys_allocate(tables_size(object));
	if (!member->first_sleds)
		return false;
	member->patched = (uint8_t *)(member->first_sleds + object->function_count + 2);
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);)
		member->first_sleds[walk.function + 1] = (uint32_t)walk.next;
	return true;
}

int32_t registry_add(const void *map)
{
	int32_t number = member_count;
	struct object object;
	if (number == MEMBER_LIMIT || !loader_read_object(map, &object) ||
	    object.function_count >> ID_FUNCTION_BITS ||
	    object.function_count > SLOT_ID_LIMIT - next_slot_id)
		return -1;
	object.first_id = next_slot_id;
	object.running = true;
	struct member *member = &members[number];
	*member = (struct member){ .object = object };
	if (!index_functions(member))
		return -1;
	if (!xray_is_guest())
		member->listed = objects_add(&object);
	next_slot_id += object.function_count;
	store_release(&member_count, number + 1);
	return number;
}

struct member *registry_member(int32_t number)
{
	return number >= 0 && number < load_acquire(&member_count) ? &members[number] : NULL;
}

struct member *registry_open_member(int32_t number)
{
	struct member *member = registry_member(number);
	return member && !load_acquire(&member->closed) ? member : NULL;
}

struct object registry_function(const struct member *member, uint32_t function)
{
	const uint32_t *bounds = &member->first_sleds[function];
	return object_part(&member->object, function, bounds[0], bounds[1] - bounds[0]);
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

/* A guest hears of every sled, because the recording has turned them all on. */
static bool is_wanted(const struct member *member, const struct sled_report *report)
{
	uint32_t count = load_relaxed(&member->patched_count);
	if (!xray_is_guest() || count == member->object.function_count)
		return true;
	if (!count)
		return false;
	uint32_t function = report->function ? report->function
					     : function_of_event(&member->object, report->address);
	return load_relaxed(&member->patched[function]);
}

static int32_t pack(uint32_t function, int32_t object)
{
	return (int32_t)((uint32_t)object << ID_FUNCTION_BITS | function);
}

bool registry_identify(const struct sled_report *report, int32_t *id)
{
	for (int32_t number = 0, count = load_acquire(&member_count); number < count; number++) {
		const struct member *member = &members[number];
		if (report->address - member->object.start < member->object.size &&
		    !load_acquire(&member->closed)) {
			*id = pack(report->function, number);
			return is_wanted(member, report);
		}
	}
	return false;
}

int32_t registry_id_of_slot(uint32_t function)
{
	int32_t low = 0, high = load_acquire(&member_count);
	while (high - low > 1) {
		int32_t middle = (low + high) / 2;
		*(members[middle].object.first_id <= function ? &low : &high) = middle;
	}
	return pack(function - members[low].object.first_id + 1, low);
}

bool registry_is_partly_patched(void)
{
	for (int32_t number = 0, count = load_acquire(&member_count); number < count; number++) {
		uint32_t patched = load_acquire(&members[number].patched_count);
		if (patched && patched != members[number].object.function_count)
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
	return xray_ready() ? (size_t)load_acquire(&member_count) : 0;
}

size_t __xray_max_function_id_in_object(int32_t object)
{
	const struct member *member = xray_ready() ? registry_member(object) : NULL;
	return member ? member->object.function_count : 0;
}

size_t __xray_max_function_id(void)
{
	return __xray_max_function_id_in_object(0);
}

uintptr_t __xray_function_address_in_object(int32_t function, int32_t object)
{
	const struct member *member = xray_ready() ? registry_open_member(object) : NULL;
	if (!member || function < 1 || (uint32_t)function > member->object.function_count)
		return 0;
	struct object part = registry_function(member, (uint32_t)function);
	struct sled_walk walk = { .object = &part };
	sled_walk_next(&walk);
	return (uintptr_t)walk.sled.function;
}

uintptr_t __xray_function_address(int32_t id)
{
	return __xray_function_address_in_object(__xray_unpack_function_id(id),
						 __xray_unpack_object_id(id));
}
