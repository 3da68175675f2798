/* The recorder's side of --patch, --patch-library and --library-calls. It has each object planned
 * once, gives its functions ids, and keeps the plan in a shared memory segment, from which every
 * process that loads the object copies it. */
#pragma once

#include "record/session/objects.h"
#include "sites/patch/planner.h"

struct recorder;

struct planned_object {
	struct patch_plan plan; /* without its bytes */
	uint32_t first_id;      /* 0 if nothing in it is traced */
	uint32_t segment;       /* its id + 1, or 0 if there is nothing to apply */
	const void *mapping;
};

struct plans {
	struct map by_file;
	string_vec libraries; /* the file names of all that were asked about */
	uid_t user;           /* who must be able to read them, if `has_user` */
	bool has_user;
	bool has_lasting; /* some plan has lasting detours */
};

/* Warns of whatever cannot be patched. Never NULL. */
const struct planned_object *plans_get(struct recorder *r, const struct object_file *file,
				       bool is_program);
/* Warns if the program is one that the runtime will never ask about. */
void plans_check_program(struct recorder *r);
/* Warns of each --patch-library that has matched nothing. */
void plans_warn_of_patterns(struct recorder *r);
void plans_free(struct plans *plans);
