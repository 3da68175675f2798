/* The programs and libraries of a recording: gives out their function ids, and writes the names
 * of the functions that run. */
#pragma once

#include "base/map.h"
#include "format/arena.h"
#include "trace/writer.h"

struct traced_object;

struct objects {
	struct trace_writer *writer;
	VEC(struct traced_object *) all; /* by first id */
	struct map by_file;
	uint32_t last_id;
	VEC(uint8_t) seen; /* by function id */
	struct map sites;  /* the packer's steps for those seen so far */
	uint8_t *buffer;
	uint64_t next_repeat; /* the trace's size at which the names are written again */
};

/* Returns the object's first function id, or 0. `request` is a private copy. */
uint32_t objects_admit(struct objects *objects, const struct arena_request *request,
		       struct error *err);
/* In source form: several for a folded function, and a stand-in for a stripped one. */
string_vec objects_names_of(const struct objects *objects, uint32_t id);
const char *objects_path_of(const struct objects *objects, uint32_t id);
/* The id of the function at this link-time address in the object with that first id, or 0. */
uint32_t objects_function_at(const struct objects *objects, uint32_t first_id, uint64_t address);
/* The trace is going to need this function's name. */
void objects_use(struct objects *objects, uint32_t id);
void objects_write_names(struct objects *objects);
/* Writes what the writer refused while it was held back. */
void objects_write_all(struct objects *objects);
/* Writes the names that the packed events need, if they are not in the trace yet. */
void objects_name_events(struct objects *objects, const struct packer *packer);
/* Writes all names once more, with source locations, and explains the call sites. Returns the path
 * of an object whose sites it could not explain, or NULL. */
const char *objects_finish(struct objects *objects);
uint64_t objects_function_count(const struct objects *objects);
void objects_free(struct objects *objects);
