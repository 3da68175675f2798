/* The programs and libraries of a running process, known by what is in its memory. A path cannot be
 * relied on: the file may be deleted, replaced or in another mount namespace, and the code may have
 * been moved to anonymous memory. list.c reads the dynamic loader's list and each object's headers,
 * file.c finds a file that is the same build, and rebuild.c makes one from memory if there is none.
 * The process must have the recorder's word size. Nothing that it holds is trusted. */
#pragma once

#include <link.h>

#include "object/binary.h"
#include "record/session/proc.h"

enum { LOADED_SEGMENT_LIMIT = 64, BUILD_ID_LIMIT = 64 };

/* What tells one build from another. It is zero-padded, so that it can be compared whole. */
struct loaded_headers {
	ElfW(Ehdr) elf;
	ElfW(Phdr) segments[LOADED_SEGMENT_LIMIT];
	uint8_t build_id[BUILD_ID_LIMIT];
	size_t build_id_size;
};

struct loaded_object {
	char *loader_name;   /* the path that it was loaded by; empty for the program */
	uint64_t start, end; /* its ELF header is at `start` */
	uint64_t bias, dynamic;
	struct loaded_headers headers;
};

typedef VEC(struct loaded_object) loaded_object_vec;

enum loaded_state {
	LOADED_WHOLE,
	LOADED_STATIC,   /* there is no dynamic loader, so the program is all */
	LOADED_CHANGING, /* the process is starting, ending or loading a library */
};

/* Lists the objects, the program first. */
enum loaded_state loaded_list(pid_t pid, const mapping_vec *mappings, loaded_object_vec *out);
void loaded_list_free(loaded_object_vec *objects);
/* Reads the object whose ELF header is at `start`, whether or not the loader knows it. */
bool loaded_read(pid_t pid, uint64_t start, struct loaded_object *out);
/* False if it has been unloaded since, even if another has taken its place. */
bool loaded_is_still_there(pid_t pid, const struct loaded_object *object);

/* Whether the mapping holds the stubs of a patched object. */
bool loaded_is_stubs(pid_t pid, const mapping_vec *mappings, const struct mapping *mapping);

/* Opens the file that the object was loaded from, or another of the same build. `name` is set
 * whatever the result, to its path as the process knows it, for the caller to free. */
bool loaded_open_file(pid_t pid, const mapping_vec *mappings, const struct loaded_object *object,
		      struct binary *out, char **name);
/* A stand-in for that file, with its code, sled map, exported symbols and unwind tables. */
bool loaded_rebuild(pid_t pid, const struct loaded_object *object, const char *name,
		    struct binary *out, struct error *err);

#define loaded_each_segment(segment, object)                                                       \
	for (const ElfW(Phdr) * (segment) = (object)->headers.segments;                            \
	     (segment) < (object)->headers.segments + (object)->headers.elf.e_phnum; (segment)++)
