/* Numbers call paths in the order in which they appear. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

struct path {
	uint32_t function, parent;
	uint32_t recent_function, recent_child; /* saves a lookup when a loop calls it again */
};

/* Path 0 is the empty one. A path comes after its parent. */
struct paths {
	VEC(struct path) all;
	struct map children; /* parent and function to path */
};

static inline void paths_init(struct paths *paths)
{
	*paths = (struct paths){ 0 };
	vec_push(&paths->all, (struct path){ .recent_function = UINT32_MAX });
}

static __attribute__((noinline, unused)) uint32_t paths_add(struct paths *paths, uint32_t parent,
							    uint32_t function)
{
	uint32_t child = (uint32_t)paths->all.count;
	vec_push(&paths->all, (struct path){ function, parent, UINT32_MAX, 0 });
	map_put(&paths->children, map_pair(parent, function), child);
	return child;
}

static inline uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t function)
{
	struct path *path = &paths->all.items[parent];
	if (path->recent_function == function)
		return path->recent_child;
	uint32_t child = (uint32_t)map_get(&paths->children, map_pair(parent, function));
	if (unlikely(!child))
		return paths_add(paths, parent, function);
	path->recent_function = function;
	return path->recent_child = child;
}

static inline void paths_free(struct paths *paths)
{
	vec_free(&paths->all);
	map_free(&paths->children);
}
