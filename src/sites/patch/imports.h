/* Finds the functions that an object imports, and the instructions that reach them through their
 * slots: the jumps in the PLT, and the calls of code that was built without one. Those instructions
 * are redirected to a stub. The slots stay as they are, so lazy binding works as before, and a
 * pointer to the function still equals any other. */
#pragma once

#include "sites/patch/survey.h"

struct import {
	const char *name;
	uint64_t slot;
	bool is_wanted;
	bool is_used; /* some instruction can be redirected */
};

struct import_use {
	uint64_t address;
	uint32_t import;
};

struct import_set {
	VEC(struct import) all;
	struct map by_slot; /* of the wanted ones, to the index + 1 */
	VEC(struct import_use) uses;
	bool bypasses_plt; /* any code may use a slot */
	/* Such code does, and takes two instructions for it, which are paired only up to a jump. */
	bool may_miss_uses;
};

/* The caller then sets `is_wanted`. */
void imports_list(const struct survey *survey, struct import_set *out);
/* Before the survey: has it note the uses of the wanted imports' slots. */
void imports_watch(struct import_set *set, struct survey *survey);
/* After the survey. */
void imports_find_uses(struct import_set *set, const struct survey *survey);
void imports_free(struct import_set *set);
