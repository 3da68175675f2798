/* What the runtime needs from an object's section headers, which are not loaded with it. It reads
 * them from the file of an object that has just been loaded. Later the file may be out of its
 * reach, so on attaching the recorder reads them instead. */
#pragma once

#include "format/common.h"

/* Addresses are link-time ones, and 0 for a section that is absent. */
struct object_sections {
	uint64_t map, map_size;
	uint64_t api;
	bool short_event_types;
};

/* Before version 17, clang passed the type of a typed event in 16 bits. */
static inline bool comments_show_short_event_types(const char *comments, size_t size)
{
	static const char mark[] = "clang version ";
	for (size_t at = 0, matched = 0; at < size; at++) {
		matched = comments[at] == mark[matched] ? matched + 1 : comments[at] == *mark;
		if (mark[matched])
			continue;
		unsigned version = 0;
		while (at + 1 < size && comments[at + 1] >= '0' && comments[at + 1] <= '9')
			version = version * 10 + (unsigned)(comments[++at] - '0');
		if (version < 17)
			return true;
		matched = 0;
	}
	return false;
}
