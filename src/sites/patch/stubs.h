/* Writes the stubs for the chosen sites and imports, and the detours that lead to them. It also
 * notes what image.c needs to describe them: their sleds, and which instruction of the original
 * code each place in a stub stands for. */
#pragma once

#include "sites/patch/imports.h"
#include "sites/patch/placement.h"

/* From `offset` on, an unwinder is to take the stub for the instruction at `original`. */
struct stub_row {
	uint32_t offset;
	uint32_t pushed; /* bytes that are on the stack beyond the original's */
	uint64_t original;
};

/* The stubs of one function. An import's has no rows: it is like a function just entered. */
struct stub_block {
	uint32_t start, end;
	struct slice rows;
};

struct stub_sled {
	uint32_t offset, function; /* an index in `functions` */
	enum sled_kind kind;
};

typedef VEC(struct detour) detour_vec;

/* Offsets are from the start of the image. */
struct stubs {
	const struct rewrite_ops *ops;
	uint64_t origin;
	byte_vec image;
	VEC(struct plan_fixup) fixups;
	VEC(struct plan_function) functions; /* the patched functions, and then the used imports */
	VEC(const char *) import_names;
	VEC(struct stub_sled) sleds;
	VEC(struct stub_block) blocks;
	VEC(struct stub_row) rows;
	detour_vec lasting, own; /* `first_detour` counts from the first of `own` */
	site_vec sites;
	bool imitates_calls;
};

void stubs_write(const struct placement *placement, const struct import_set *imports,
		 uint64_t origin, struct stubs *out);
void stubs_free(struct stubs *stubs);
