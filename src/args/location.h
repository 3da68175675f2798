/* Reads where DWARF says that a parameter is when its function is entered. Only what is certain at
 * that moment counts: argument registers, arguments on the stack, and constants. A place in the
 * function's own frame has not been filled yet. */
#pragma once

#include "arch/convention.h"
#include "args/frame_base.h"

enum location_kind {
	LOCATION_NONE,     /* it was optimised away */
	LOCATION_CONSTANT, /* all callers pass the same, and perhaps no longer pass it at all */
	LOCATION_AT_ENTRY, /* but `place` may be empty, as at -O0 */
	LOCATION_LATER,    /* it is described only further into the function */
};

struct entry_location {
	enum location_kind kind;
	struct place place;
	uint64_t described; /* a bit for each of its first bytes that ever has a location */
};

/* What is the same for all of a function's parameters. */
struct location_context {
	const struct convention *convention;
	/* In DWARF's addresses. A sled between these two leaves the registers as they are. */
	uint64_t entry, entry_end;
	uint64_t bias; /* link-time addresses minus DWARF's */
	struct frame_base frame_base;
};

struct entry_location location_at_entry(const struct location_context *context,
					Dwarf_Die *parameter, uint64_t size);
