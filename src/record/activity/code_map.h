/* Finds which program or library a sampled address belongs to. That is done at once, while the
 * process is still there to be asked, and the file is kept open so that places.h can name the
 * address later. */
#pragma once

#include "base/map.h"
#include "record/activity/rate_limit.h"
#include "record/activity/threads.h"
#include "record/loaded/loaded.h"

/* One build of a program or library, however many processes load it. It never changes. */
struct code_object {
	uint32_t number;
	char *name;
	bool has_file;
	struct binary binary;
	struct loaded_headers headers;
};

struct code_map {
	/* Where attaching put the runtime, which has no file there. */
	uint64_t runtime_start, runtime_size;
	struct map processes; /* pid to what is known of its code */
	VEC(struct code_object *) objects;
	struct rate_limit readings; /* of a process's mappings, which can be many */
};

/* Fills in the place of a sample that was taken in that thread. */
void code_map_place(struct code_map *map, const struct watched_thread *thread, uint64_t address,
		    struct watched_stretch *sample);
/* Whatever was in that range of the process has been replaced by the code of a file. */
void code_map_replace(struct code_map *map, uint32_t pid, uint64_t start, uint64_t size);
void code_map_fork(struct code_map *map, uint32_t parent, uint32_t child);
void code_map_forget(struct code_map *map, uint32_t pid);
void code_map_free(struct code_map *map);
