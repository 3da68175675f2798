/* An object is a loaded program or library that is traced, or the stubs that were made for one (see
 * detours.h). This reads one from its ELF file, walks
 * its sleds, and keeps the list in which an address is looked up. Lookups are safe in a signal
 * handler; the list changes only at the start and under the dynamic loader's lock. */
#pragma once

#include "arch/arch.h"
#include "format/sections.h"
#include "runtime/sys/image.h"

enum { OBJECT_LIMIT = 1024, OBJECT_CODE_LIMIT = 4, ISLAND_LIMIT = 6 };

/* Jumps to the trampolines, if these are out of reach. The unused ones are NULL, and come last. */
struct islands {
	uint8_t *pages[ISLAND_LIMIT];
};

struct code_range {
	uintptr_t start, size;
	int protection;
};

enum function_state { FUNCTION_OFF, FUNCTION_TURNING_ON, FUNCTION_ON, FUNCTION_TURNING_OFF };

struct object {
	uintptr_t start, size; /* covers all its code; size 0 marks an unused entry */
	uintptr_t bias;
	struct code_range code[OBJECT_CODE_LIMIT];
	const uint8_t *map;
	size_t sled_count;
	uint32_t function_count, first_id;
	struct islands islands;
	uint8_t *states;          /* a function_state for each function; NULL if XRay patches it */
	struct stub_image *image; /* if it is stubs */
	uint8_t *detours;         /* then a detour_state for each function */
	bool warned;              /* a failure to patch it has been reported */
	bool short_event_types;   /* only the low 16 bits of a typed event's type are valid */
	bool all_on;              /* the recording turned on every sled */
	bool running;             /* some thread may have run its code */
};

/* Visits an object's sleds: for (struct sled_walk walk = { object }; sled_walk_next(&walk);) */
struct sled_walk {
	const struct object *object;
	size_t next;
	struct sled sled;
	uint32_t function; /* counts from 1 */
};

bool sled_walk_next(struct sled_walk *walk);

struct object_sections object_find_sections(const struct image *file);
/* An object with no sleds. `image` may be in memory. */
struct object object_of_code(const struct image *image, uintptr_t bias);
/* Reads where the object's sleds and code are. False if it has no sleds. `image` may be in memory.
 */
bool object_read(const struct image *image, uintptr_t bias, const struct object_sections *sections,
		 struct object *out);
/* The same object with only these sleds, the first of which belongs to `function`. */
struct object object_part(const struct object *object, uint32_t function, size_t first_sled,
			  size_t sled_count);
/* Returns the listed copy, or NULL if the list is full. */
struct object *objects_add(const struct object *object);
void objects_remove(struct object *object);
const struct object *objects_find(uintptr_t address);
/* The listed object after `previous`, which may be NULL; or NULL. */
struct object *objects_next(struct object *previous);

/* Empty unless `address` is in the code of this object, or of any listed one. */
struct code object_code(const struct object *object, uintptr_t address);
struct code objects_code(uintptr_t address);
