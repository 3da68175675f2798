#include "record/loaded/loaded.h"

#include <limits.h>

#include "base/map.h"
#include "format/plan.h"

/* The lists are the process's to damage, so each walk has an end. */
enum { LINK_LIMIT = 1 << 16, NAMESPACE_LIMIT = 256, DYNAMIC_LIMIT = 4096, NOTES_LIMIT = 4096 };

static void read_build_id(pid_t pid, const ElfW(Phdr) * segment, struct loaded_object *object)
{
	uint8_t notes[NOTES_LIMIT];
	uint64_t size = MIN(segment->p_filesz, sizeof notes), step = segment->p_align == 8 ? 8 : 4;
	if (!proc_peek(pid, object->bias + segment->p_vaddr, notes, size))
		return;
	for (uint64_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
		ElfW(Nhdr) note;
		memcpy(&note, notes + at, sizeof note);
		uint64_t name = at + sizeof note, value = align_up(name + note.n_namesz, step);
		if (note.n_type == NT_GNU_BUILD_ID && value + note.n_descsz <= size &&
		    note.n_namesz == sizeof "GNU" && !memcmp(notes + name, "GNU", sizeof "GNU") &&
		    note.n_descsz <= BUILD_ID_LIMIT) {
			memcpy(object->headers.build_id, notes + value, note.n_descsz);
			object->headers.build_id_size = note.n_descsz;
		}
		at = align_up(value + note.n_descsz, step);
	}
}

bool loaded_read(pid_t pid, uint64_t start, struct loaded_object *out)
{
	ElfW(Ehdr) *elf = &out->headers.elf;
	*out = (struct loaded_object){ .start = start };
	if (!proc_peek(pid, start, elf, sizeof *elf) ||
	    memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_phentsize != sizeof(ElfW(Phdr)) ||
	    elf->e_phnum > LOADED_SEGMENT_LIMIT ||
	    !proc_peek(pid, start + elf->e_phoff, out->headers.segments,
		       elf->e_phnum * sizeof(ElfW(Phdr))))
		return false;
	loaded_each_segment (segment, out) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!out->end)
			out->bias = start - (segment->p_vaddr - segment->p_offset);
		out->end = out->bias + segment->p_vaddr + segment->p_memsz;
	}
	loaded_each_segment (segment, out) {
		if (segment->p_type == PT_DYNAMIC)
			out->dynamic = out->bias + segment->p_vaddr;
		if (segment->p_type == PT_NOTE)
			read_build_id(pid, segment, out);
	}
	return out->end > start;
}

bool loaded_is_still_there(pid_t pid, const struct loaded_object *object)
{
	struct loaded_object now;
	return loaded_read(pid, object->start, &now) &&
	       !memcmp(&now.headers, &object->headers, sizeof now.headers);
}

/* Finds the object that holds `address`. Its header begins a mapping at or below that. */
static bool read_around(pid_t pid, const mapping_vec *mappings, uint64_t address,
			struct loaded_object *out)
{
	size_t tries = LOADED_SEGMENT_LIMIT;
	for (size_t i = mappings->count; i-- && tries;) {
		if (mappings->items[i].start > address)
			continue;
		if (loaded_read(pid, mappings->items[i].start, out) && address < out->end)
			return true;
		tries--;
	}
	return false;
}

static char *read_string(pid_t pid, uint64_t address)
{
	enum { PART = 256 }; /* an aligned part lies within one page */
	char text[PATH_MAX + PART] = "";
	for (size_t at = 0, size; at < PATH_MAX && strlen(text) == at; at += size) {
		size = PART - (address + at) % PART;
		if (!proc_peek(pid, address + at, text + at, size))
			break;
	}
	return xstrdup(text);
}

static uint64_t dynamic_value(pid_t pid, const struct loaded_object *object, int tag)
{
	ElfW(Dyn) entry;
	for (size_t i = 0; object->dynamic && i < DYNAMIC_LIMIT; i++) {
		if (!proc_peek(pid, object->dynamic + i * sizeof entry, &entry, sizeof entry) ||
		    !entry.d_tag)
			break;
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

/* The address of the loader's struct r_debug, if `object` is the loader. */
static uint64_t exported_state(pid_t pid, const struct loaded_object *object)
{
	struct binary binary;
	struct error ignored;
	if (!dynamic_value(pid, object, DT_SONAME) ||
	    !loaded_rebuild(pid, object, "", &binary, &ignored))
		return 0;
	uint64_t address = binary_export(&binary, "_r_debug");
	binary_close(&binary);
	return address ? object->bias + address : 0;
}

static bool add_links(pid_t pid, const mapping_vec *mappings, uint64_t next, struct map *listed,
		      loaded_object_vec *out)
{
	struct link_map link;
	for (size_t count = 0; next; next = (uintptr_t)link.l_next) {
		struct loaded_object object;
		if (count++ == LINK_LIMIT || out->count == LINK_LIMIT ||
		    !proc_peek(pid, next, &link, sizeof link))
			return false;
		uint64_t dynamic = (uintptr_t)link.l_ld;
		/* Every namespace lists the loader. */
		if (!dynamic || map_get(listed, dynamic))
			continue;
		map_put(listed, dynamic, 1);
		if (!(loaded_read(pid, link.l_addr, &object) && object.dynamic == dynamic) &&
		    !(read_around(pid, mappings, dynamic, &object) && object.dynamic == dynamic))
			continue;
		object.loader_name = read_string(pid, (uintptr_t)link.l_name);
		vec_push(out, object);
	}
	return true;
}

static bool add_namespaces(pid_t pid, const mapping_vec *mappings, uint64_t next,
			   loaded_object_vec *out)
{
	struct map listed = { 0 };
	bool whole = true;
	for (size_t i = 0; whole && next && i < NAMESPACE_LIMIT; i++) {
		struct r_debug state;
		whole = proc_peek(pid, next, &state, sizeof state) &&
			state.r_state == RT_CONSISTENT &&
			add_links(pid, mappings, (uintptr_t)state.r_map, &listed, out);
		if (!whole || state.r_version < 2 ||
		    !proc_peek(pid, next + sizeof state, &next, sizeof next))
			break;
	}
	map_free(&listed);
	return whole && out->count;
}

enum loaded_state loaded_list(pid_t pid, const mapping_vec *mappings, loaded_object_vec *out)
{
	/* What the kernel started: the program, or the loader if that was run as a command. */
	struct loaded_object first, loader;
	uint64_t loader_start = proc_auxiliary(pid, AT_BASE);
	if (!read_around(pid, mappings, proc_auxiliary(pid, AT_ENTRY), &first))
		return LOADED_CHANGING;
	uint64_t state = loader_start ? dynamic_value(pid, &first, DT_DEBUG) : 0;
	if (!state && loaded_read(pid, loader_start ? loader_start : first.start, &loader))
		state = exported_state(pid, &loader);
	if (state || loader_start)
		return add_namespaces(pid, mappings, state, out) ? LOADED_WHOLE : LOADED_CHANGING;
	first.loader_name = xstrdup("");
	vec_push(out, first);
	return LOADED_STATIC;
}

void loaded_list_free(loaded_object_vec *objects)
{
	vec_each (object, objects)
		free(object->loader_name);
	vec_free(objects);
}

/* While its sleds are written, an image's headers are a mapping of their own. */
bool loaded_is_stubs(pid_t pid, const mapping_vec *mappings, const struct mapping *mapping)
{
	uint8_t identity[EI_NIDENT];
	const struct mapping *first = mapping;
	if (mapping > mappings->items && mapping[-1].end == mapping->start)
		first--;
	for (; first <= mapping && !*mapping->path; first++)
		if (proc_peek(pid, first->start, identity, sizeof identity) &&
		    !memcmp(identity + EI_PAD, PLAN_MARK, sizeof PLAN_MARK))
			return true;
	return false;
}
