#include "record/activity/code_map.h"

#include <unistd.h>

#include "format/environment.h"

/* Each file takes a descriptor. Further objects are known by name alone. */
enum { FILE_LIMIT = 256, OBJECT_LIMIT = 1 << 14 };

struct code_range {
	uint64_t start, end, bias;
	struct code_object *object;
	bool is_tracer;
};

struct process_code {
	VEC(struct code_range) ranges;
};

static struct process_code *process_of(struct code_map *map, uint32_t pid)
{
	struct process_code *process = map_get_pointer(&map->processes, pid);
	if (!process)
		map_put(&map->processes, pid, (uintptr_t)(process = xcalloc(1, sizeof *process)));
	return process;
}

static const struct code_range *range_at(const struct process_code *process, uint64_t address)
{
	vec_each (range, &process->ranges)
		if (address >= range->start && address < range->end)
			return range;
	return NULL;
}

/* Without a build id, two files can have the same headers, so the path has to agree too. */
static struct code_object *object_for(struct code_map *map, pid_t tid, const mapping_vec *mappings,
				      const struct loaded_object *loaded, const char *path)
{
	vec_each (known, &map->objects)
		if (!memcmp(&(*known)->headers, &loaded->headers, sizeof loaded->headers) &&
		    (loaded->headers.build_id_size || !strcmp((*known)->name, path)))
			return *known;
	if (map->objects.count == OBJECT_LIMIT)
		return NULL;
	struct code_object *object = xcalloc(1, sizeof *object);
	object->number = (uint32_t)map->objects.count;
	object->headers = loaded->headers;
	if (map->objects.count < FILE_LIMIT && *path != '[')
		object->has_file =
			loaded_open_file(tid, mappings, loaded, &object->binary, &object->name);
	else
		object->name = xstrdup(path);
	vec_push(&map->objects, object);
	return object;
}

/* The loader's list is incomplete while it is loading, but a file's mappings lead to its header. */
static bool read_by_mapping(pid_t tid, const mapping_vec *mappings, const struct mapping *code,
			    struct loaded_object *out)
{
	for (size_t i = (size_t)(code - mappings->items) + 1; *code->path && i--;) {
		const struct mapping *mapping = &mappings->items[i];
		if (mapping->inode == code->inode && !mapping->offset &&
		    loaded_read(tid, mapping->start, out) && code->start < out->end) {
			out->loader_name = code->path;
			return true;
		}
	}
	return false;
}

static void find_object(struct code_map *map, pid_t tid, const mapping_vec *mappings,
			const struct mapping *code, struct code_range *range)
{
	loaded_object_vec all = { 0 };
	struct loaded_object by_mapping;
	const struct loaded_object *loaded = &by_mapping;
	if (!read_by_mapping(tid, mappings, code, &by_mapping)) {
		loaded = NULL;
		loaded_list(tid, mappings, &all);
		vec_each (each, &all)
			if (code->start >= each->start && code->start < each->end)
				loaded = each;
	}
	if (loaded) {
		range->object = object_for(map, tid, mappings, loaded, code->path);
		range->bias = loaded->bias;
	}
	loaded_list_free(&all);
}

/* The runtime's jumps near a patched object take one anonymous page. */
static bool is_tracers(const struct code_map *map, const struct mapping *code)
{
	if (*code->path)
		return !strncmp(lbasename(code->path), RUNTIME_FILE_NAME,
				strlen(RUNTIME_FILE_NAME));
	return code->start - map->runtime_start < map->runtime_size ||
	       code->end - code->start == (uint64_t)getpagesize();
}

static void read_range(struct code_map *map, pid_t tid, uint64_t address,
		       struct process_code *process)
{
	mapping_vec mappings = { 0 };
	struct error ignored;
	if (!rate_limit_begin(&map->readings))
		return;
	proc_mappings(tid, &mappings, &ignored);
	vec_each (code, &mappings) {
		if (address < code->start || address >= code->end)
			continue;
		struct code_range range = { code->start, code->end,
					    .is_tracer = is_tracers(map, code) ||
							 loaded_is_stubs(tid, &mappings, code) };
		if (!range.is_tracer)
			find_object(map, tid, &mappings, code, &range);
		vec_push(&process->ranges, range);
	}
	mappings_free(&mappings);
	rate_limit_end(&map->readings);
}

void code_map_place(struct code_map *map, const struct watched_thread *thread, uint64_t address,
		    struct watched_stretch *sample)
{
	struct process_code *process = process_of(map, thread->pid);
	if (address && !range_at(process, address))
		read_range(map, (pid_t)thread->pid, address, process);
	const struct code_range *range = range_at(process, address);
	if (range && range->is_tracer)
		sample->place_flags |= PLACE_TRACER;
	sample->object = range ? range->object : NULL;
	sample->address = sample->object ? address - range->bias : 0;
}

void code_map_replace(struct code_map *map, uint32_t pid, uint64_t start, uint64_t size)
{
	struct process_code *process = map_get_pointer(&map->processes, pid);
	for (size_t i = process ? process->ranges.count : 0; i--;) {
		struct code_range *range = &process->ranges.items[i];
		if (range->start < start + size && range->end > start)
			*range = process->ranges.items[--process->ranges.count];
	}
}

void code_map_fork(struct code_map *map, uint32_t parent, uint32_t child)
{
	const struct process_code *known = map_get_pointer(&map->processes, parent);
	code_map_forget(map, child);
	if (known)
		vec_each (range, &known->ranges)
			vec_push(&process_of(map, child)->ranges, *range);
}

static void process_free(struct process_code *process)
{
	if (process)
		vec_free(&process->ranges);
	free(process);
}

void code_map_forget(struct code_map *map, uint32_t pid)
{
	process_free((struct process_code *)(uintptr_t)map_take(&map->processes, pid));
}

void code_map_free(struct code_map *map)
{
	map_each (entry, &map->processes)
		process_free(map_entry_pointer(entry));
	map_free(&map->processes);
	vec_each (object, &map->objects) {
		if ((*object)->has_file)
			binary_close(&(*object)->binary);
		free((*object)->name);
		free(*object);
	}
	vec_free(&map->objects);
}
