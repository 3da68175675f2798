/* Numbers call paths in the order in which they first appear. A path is a parent path and one more
 * function, so the numbers form a tree; `stack`, `graph` and `convert` index their data by them. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

struct call_path {
	uint32_t function, parent;
	uint32_t recent_function, recent_child; /* the last lookup, which a loop will repeat */
};

/* Path 0 is the empty one. A path comes after its parent. */
struct call_paths {
	VEC(struct call_path) all;
	struct map children; /* parent and function to path */
};

static inline void paths_init(struct call_paths *paths)
{
	*paths = (struct call_paths){ 0 };
	vec_push(&paths->all,
		 (struct call_path){ .function = UINT32_MAX, .recent_function = UINT32_MAX });
}

static __attribute__((noinline, unused)) uint32_t paths_add(struct call_paths *paths,
							    uint32_t parent, uint32_t function)
{
	uint32_t child = (uint32_t)paths->all.count;
	vec_push(&paths->all, (struct call_path){ function, parent, UINT32_MAX, 0 });
	map_put(&paths->children, map_pair(parent, function), child);
	return child;
}

/* The path that extends `parent` by `function`. The answer is cached in the path `cache`. */
static inline uint32_t paths_find(struct call_paths *paths, uint32_t cache, uint32_t parent,
				  uint32_t function)
{
	struct call_path *path = &paths->all.items[cache];
	if (path->recent_function == function)
		return path->recent_child;
	uint32_t child = (uint32_t)map_get(&paths->children, map_pair(parent, function));
	if (unlikely(!child))
		return paths_add(paths, parent, function);
	path->recent_function = function;
	return path->recent_child = child;
}

static inline uint32_t paths_child(struct call_paths *paths, uint32_t parent, uint32_t function)
{
	return paths_find(paths, parent, parent, function);
}

static inline void paths_free(struct call_paths *paths)
{
	vec_free(&paths->all);
	map_free(&paths->children);
}
