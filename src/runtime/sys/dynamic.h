/* Reads the dynamic section of a loaded object: its exported symbols and its relocations. Unlike
 * dlsym it takes no lock and allocates nothing, so it works on a thread that was stopped anywhere.
 */
#pragma once

#include "runtime/sys/image.h"

struct dynamic {
	uintptr_t bias, end; /* the object's code lies between these */
	uintptr_t gnu_hash, values[DT_JMPREL + 1];
};

struct dynamic dynamic_of(const struct link_map *link);
/* For a thread that may not walk the loader's list. */
struct dynamic dynamic_at(uintptr_t bias);
/* The program headers of the object at `bias`; none if they are not mapped there. */
struct image dynamic_headers(uintptr_t bias);

/* The default version of a function that the object defines, or NULL. */
ElfW(Sym) * dynamic_function(const struct dynamic *dynamic, const char *name);

struct relocation_walk {
	const struct dynamic *dynamic;
	int tag; /* DT_JMPREL or DT_RELA */
	size_t next;
	void **slot;
	const char *name;
};

/* Steps to the next relocation that names a symbol. */
bool relocation_walk_next(struct relocation_walk *walk);

/* These two walk the loader's list, so it must not be changing. */
/* The first definition of a function, or 0. */
uintptr_t dynamic_find_function(const char *name);
/* Whether a library with this in its name is loaded. */
bool dynamic_has_library(const char *name);
