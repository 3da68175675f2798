/* A handler that keeps what it is told, and a way to compare that with what was due. */
#pragma once

#include "check.h"

struct sighting {
	int32_t id;
	XRayEntryType type;
};

static struct sighting seen[64];
static size_t seen_count;

UNTRACED static inline void see(int32_t id, XRayEntryType type)
{
	CHECK(seen_count < sizeof seen / sizeof *seen);
	seen[seen_count++] = (struct sighting){ id, type };
}

UNTRACED static inline int saw(const struct sighting *due, size_t size)
{
	size_t count = seen_count;
	seen_count = 0;
	return size == count * sizeof *seen && !memcmp(seen, due, size);
}

#define SIGHTINGS(...) ((struct sighting[]){ __VA_ARGS__ })
#define SAW(...) CHECK(saw(SIGHTINGS(__VA_ARGS__), sizeof SIGHTINGS(__VA_ARGS__)))
#define SAW_NOTHING() CHECK(seen_count == 0)
#define CALL_OF(function)                                                                          \
	{ ID(function), ENTRY },                                                                   \
	{                                                                                          \
		ID(function), EXIT                                                                 \
	}
