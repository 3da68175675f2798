/* What an ELF program says about the function ids in an XRay log, in Fluoro's terms. */
#pragma once

#include "base/map.h"
#include "object/symbols.h"
#include "sites/sled_map.h"

struct xray_names {
	struct sled_map sites;
	struct symbols *symbols;
	char *build_id;
	VEC(uint8_t) tails;      /* by id: what kinds of tail call the function makes */
	struct map direct_tails; /* the ids of a caller and its target */
	/* Signs that another program wrote the log; 0 if there are none. */
	int32_t id_out_of_range, id_without_tail;
};

bool xray_names_open(const char *path, struct xray_names *out, struct error *err);
void xray_names_close(struct xray_names *names);

/* False for an id of a library, or one that the program does not have. */
bool xray_names_address(struct xray_names *names, int32_t id, uint64_t *out);
/* Whether a tail call in one function may lead straight to the other. */
bool xray_names_tail_reaches(struct xray_names *names, int32_t from, int32_t to);
