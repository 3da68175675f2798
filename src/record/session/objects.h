/* The programs and libraries of a recording. Each is registered once, however many processes load
 * it, and gets a range of function ids. The trace gets the names of only those functions that run,
 * ahead of the first chunk that needs them. */
#pragma once

#include "base/map.h"
#include "format/arena.h"
#include "object/symbols.h"
#include "sites/sled_map.h"
#include "trace/writer.h"

struct traced_object;

struct objects {
	struct trace_writer *writer;
	VEC(struct traced_object *) all; /* by first id */
	struct map by_file;
	uint32_t last_id;
	VEC(uint8_t) seen;         /* by function id */
	VEC(uint32_t) frame_sizes; /* likewise */
	struct map sites;          /* the call sites seen so far, by the packer's step */
	byte_vec layouts;          /* of recorded values */
	struct map layout_of;      /* a function id to its record's offset and size there */
	uint8_t *buffer;
	uint64_t next_repeat; /* the trace's size at which the names are written again */
};

/* The true file of a loaded object. */
struct object_file {
	int fd;
	const char *name; /* its path as the process knows it */
	const char *path; /* from here, if it has one; debug files are looked for beside it */
	uint32_t function_count; /* as found in the process */
	bool is_rebuilt;         /* from the process's memory */
};

/* The functions of an object that are traced by a plan, and not by the compiler's sleds. */
struct planned_functions {
	struct sled_map sites; /* as if the stubs' sleds were the binary's */
	struct symbols *symbols;
	string_vec imports;     /* for each function, its name if it is an import, or NULL */
	uint32_t patched_count; /* the first so many have stubs */
};

struct function_code {
	const struct binary *binary;
	struct symbols *symbols;
	uint64_t address;   /* at link time */
	const char *import; /* its symbol, if it is another library's function; or NULL */
};

/* Returns the object's first function id, or 0. */
uint32_t objects_register(struct objects *objects, const struct object_file *file,
			  struct error *err);
/* The same for these functions, which it takes over unless it fails. */
uint32_t objects_register_planned(struct objects *objects, const struct object_file *file,
				  const struct planned_functions *functions, struct error *err);
/* Differs from file to file, and when one is overwritten. */
uint64_t objects_identity_of(int fd);
enum function_origin { ORIGIN_SLEDS, ORIGIN_STUBS, ORIGIN_UNPLANNED };
enum function_origin objects_origin_of(const struct objects *objects, uint32_t id);
/* In source form: several for a folded function, and a stand-in for a stripped one. */
string_vec objects_names_of(const struct objects *objects, uint32_t id);
/* The same for a function that has no id yet. `import` may be NULL. */
string_vec objects_name_function(const struct symbols *symbols, const char *path, uint64_t address,
				 const char *import);
const char *objects_path_of(const struct objects *objects, uint32_t id);
struct function_code objects_code_of(const struct objects *objects, uint32_t id);
/* The record, for a CHUNK_LAYOUTS, is written whenever the function's name is. */
void objects_set_layout(struct objects *objects, uint32_t id, const byte_vec *record);
/* The id of the function at this link-time address in the object with that first id, or 0. */
uint32_t objects_function_at(const struct objects *objects, uint32_t first_id, uint64_t address);
/* The trace is going to need this function's name. */
void objects_use(struct objects *objects, uint32_t id);
void objects_write_names(struct objects *objects);
/* Writes the names that the writer refused while its `held_back` was set. */
void objects_write_all(struct objects *objects);
/* Writes the names that the packed events need, if they are not in the trace yet. */
void objects_name_events(struct objects *objects, const struct packer *packer);
/* Writes all names once more, with source locations, and explains the call sites. Returns the path
 * of an object whose sites it could not explain, or NULL. */
const char *objects_finish(struct objects *objects, const char **reason);

void objects_free(struct objects *objects);
