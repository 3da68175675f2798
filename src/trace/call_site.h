/* What is known about an entry from where it was called: the payload of a NOTE_SITE. */
#pragma once

#include "base/memory.h"

/* No file can hold this type; the reader makes these notes. */
#define NOTE_SITE 0x100

/* Functions of the catalog, outermost first. */
typedef VEC(uint32_t) frame_vec;

struct site_link {
	uint32_t from;
	frame_vec frames;
};

struct site {
	uint32_t entered; /* the function of the entry that comes next */
	/* If that entry is a new call: the frames to put before it, and what to call it. */
	frame_vec frames;
	uint32_t shown;
	/* If it ends a jump of a traced function into untraced code: the frames in between. */
	VEC(struct site_link) links;
};
