#include "runtime/patch/object.h"

#include "format/api.h"
#include "runtime/sys/sys.h"

#ifndef TARGET_HAS_HALF_OFFSETS
#define TARGET_HAS_HALF_OFFSETS false
#endif

static const struct sled_layout layout = { sizeof(void *), BYTE_ORDER == BIG_ENDIAN,
					   TARGET_HAS_HALF_OFFSETS };

static struct object objects[OBJECT_LIMIT];
static size_t object_count;

bool sled_walk_next(struct sled_walk *walk)
{
	if (walk->next >= walk->object->sled_count)
		return false;
	const uint8_t *entry = walk->object->map + walk->next++ * sled_entry_size(layout);
	uint64_t previous = walk->sled.function;
	walk->sled = sled_parse(layout, entry, (uintptr_t)entry);
	walk->function += !walk->function || walk->sled.function != previous;
	return true;
}

struct object_sections object_find_sections(const struct image *file)
{
	const ElfW(Shdr) *map = image_section(file, SLED_MAP_SECTION),
			 *api = image_section(file, API_SECTION),
			 *comments = image_section(file, ".comment");
	struct object_sections sections = { 0 };
	if (api && api->sh_size == sizeof(api_handler *) && api->sh_flags & SHF_WRITE)
		sections.api = api->sh_addr;
	if (!map || !(map->sh_flags & SHF_ALLOC))
		return sections;
	const char *text = (const char *)image_contents(file, comments);
	sections.map = map->sh_addr;
	sections.map_size = map->sh_size;
	sections.short_event_types =
		text && comments_show_short_event_types(text, (size_t)comments->sh_size);
	return sections;
}

struct object object_of_code(const struct image *image, uintptr_t bias)
{
	struct object object = { .bias = bias };
	size_t ranges = 0;
	for (size_t i = 0; i < image->segment_count && ranges < OBJECT_CODE_LIMIT; i++) {
		const ElfW(Phdr) *segment = &image->segments[i];
		if (segment->p_type != PT_LOAD || ~segment->p_flags & (PF_R | PF_X))
			continue;
		struct code_range range = { bias + segment->p_vaddr, segment->p_filesz,
					    PROT_READ | PROT_EXEC | image_code_guard(image, bias) |
						    (segment->p_flags & PF_W ? PROT_WRITE : 0) };
		object.code[ranges++] = range;
		object.start = object.code[0].start;
		object.size = range.start + range.size - object.start;
	}
	return object;
}

bool object_read(const struct image *image, uintptr_t bias, const struct object_sections *sections,
		 struct object *out)
{
	if (!sections->map_size)
		return false;
	*out = object_of_code(image, bias);
	out->short_event_types = sections->short_event_types;
	for (size_t i = 0; i < image->segment_count; i++) {
		const ElfW(Phdr) *segment = &image->segments[i];
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
		    sections->map >= segment->p_vaddr &&
		    sections->map + sections->map_size <= segment->p_vaddr + segment->p_filesz) {
			out->map = (const uint8_t *)(bias + (uintptr_t)sections->map);
			out->sled_count = (size_t)sections->map_size / sled_entry_size(layout);
		}
	}
	if (!sys_readable((uintptr_t)out->map, 1))
		return false;
	for (struct sled_walk walk = { .object = out }; sled_walk_next(&walk);)
		out->function_count = walk.function;
	return out->function_count && out->size;
}

struct object object_part(const struct object *object, uint32_t function, size_t first_sled,
			  size_t sled_count)
{
	struct object part = *object;
	part.map += first_sled * sled_entry_size(layout);
	part.sled_count = sled_count;
	part.first_id += function - 1;
	return part;
}

struct object *objects_add(const struct object *object)
{
	size_t index = 0;
	while (index < object_count && objects[index].size)
		index++;
	if (index == OBJECT_LIMIT)
		return NULL;
	struct object unlisted = *object;
	unlisted.size = 0;
	objects[index] = unlisted;
	store_release(&objects[index].size, object->size);
	store_release(&object_count, MAX(object_count, index + 1));
	return &objects[index];
}

void objects_remove(struct object *object)
{
	store_release(&object->size, 0);
}

const struct object *objects_find(uintptr_t address)
{
	for (size_t i = 0, count = load_acquire(&object_count); i < count; i++) {
		uintptr_t size = load_acquire(&objects[i].size);
		if (address - objects[i].start < size)
			return &objects[i];
	}
	return NULL;
}

struct object *objects_next(struct object *previous)
{
	for (struct object *at = previous ? previous + 1 : objects; at < objects + object_count;
	     at++)
		if (at->size)
			return at;
	return NULL;
}

struct code object_code(const struct object *object, uintptr_t address)
{
	for (size_t i = 0; object && i < OBJECT_CODE_LIMIT; i++) {
		uintptr_t offset = address - object->code[i].start;
		if (offset < object->code[i].size)
			return (struct code){ (const uint8_t *)address,
					      object->code[i].size - offset, address };
	}
	return (struct code){ (const uint8_t *)"", 0, address };
}

struct code objects_code(uintptr_t address)
{
	return object_code(objects_find(address), address);
}
