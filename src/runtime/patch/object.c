#include "runtime/patch/object.h"

#include "runtime/sys/sys.h"

static const struct sled_layout layout = { sizeof(void *), BYTE_ORDER == BIG_ENDIAN };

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

/* Before version 17, clang passed the type of a typed event in 16 bits. */
static bool has_short_event_types(const struct image *image)
{
	const ElfW(Shdr) *section = image_section(image, ".comment");
	const char *comments = (const char *)image_contents(image, section);
	if (!comments || !section->sh_size || comments[section->sh_size - 1])
		return false;
	for (size_t at = 0; at < section->sh_size; at += text_length(comments + at) + 1) {
		const char *version = text_find(comments + at, "clang version ");
		if (version && text_number(version) < 17)
			return true;
	}
	return false;
}

bool object_read(const struct image *image, uintptr_t bias, struct object *out)
{
	const ElfW(Shdr) *map = image_section(image, SLED_MAP_SECTION);
	if (!map || !(map->sh_flags & SHF_ALLOC))
		return false;
	*out = (struct object){ .bias = bias, .short_event_types = has_short_event_types(image) };
	size_t ranges = 0;
	for (size_t i = 0; i < image->header->e_phnum; i++) {
		const ElfW(Phdr) *segment = &image->segments[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
			continue;
		if (map->sh_addr >= segment->p_vaddr &&
		    map->sh_addr + map->sh_size <= segment->p_vaddr + segment->p_filesz) {
			out->map = (const uint8_t *)(bias + map->sh_addr);
			out->sled_count = (size_t)map->sh_size / sled_entry_size(layout);
		}
		if (!(segment->p_flags & PF_X) || ranges == OBJECT_CODE_LIMIT)
			continue;
		struct code_range range = { bias + segment->p_vaddr, segment->p_filesz,
					    PROT_READ | PROT_EXEC | image_code_guard(image, bias) |
						    (segment->p_flags & PF_W ? PROT_WRITE : 0) };
		out->code[ranges++] = range;
		out->start = out->code[0].start;
		out->size = range.start + range.size - out->start;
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
