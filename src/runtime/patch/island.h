/* Branch islands. A patched sled can call only a limited distance. If the runtime is further away,
 * the sled calls a page of jumps that is mapped near it. Not for a signal handler. */
#pragma once

#include "format/common.h"

/* The code that will branch, and how far it can. */
struct island_site {
	uintptr_t start, size;
	uint64_t reach;
};

bool island_site_reaches(struct island_site site, uintptr_t target);
/* Maps writable memory that the site reaches all of. NULL if there is none. */
uint8_t *island_map(struct island_site site, size_t size);
/* The jumps are PORT_JUMP_SIZE apart. Returns 0 or a negated error number. */
long island_build(struct island_site site, void (*const *targets)(void), size_t count,
		  uint8_t **out);
void island_free(uint8_t *island);
