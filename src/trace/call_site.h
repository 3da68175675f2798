/* What a call site tells about the entry that follows it: frames that left no events, because they
 * were inlined or were left by a tail call, and the right name for a function that the linker
 * folded. The reader passes it to the engine as the payload of a NOTE_SITE; docs/tail-calls.md
 * describes the options that record it. */
#pragma once

#include "base/memory.h"

/* The reader makes these notes; the number is too large to occur in a file. */
#define NOTE_SITE 0x100

/* Functions of the catalog, outermost first. */
typedef VEC(uint32_t) frame_vec;

struct site_link {
	uint32_t from; /* the traced function that made the tail call */
	frame_vec frames;
};

struct site {
	uint32_t entered; /* the function of the entry that comes next */
	/* If that entry is an ordinary call: the frames to put before it, and its name. */
	frame_vec frames;
	uint32_t shown;
	/* If a traced function reached it through untraced code: the frames in between. */
	VEC(struct site_link) links;
};
