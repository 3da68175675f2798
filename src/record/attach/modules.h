/* A module is a program or library of the tracee, with the file that it was loaded from, or else a
 * stand-in that is made from its memory. */
#pragma once

#include "format/attach.h"
#include "record/loaded/loaded.h"
#include "sites/sled_map.h"

struct tracee_module {
	struct loaded_object loaded;
	char *path; /* as the process knows it */
	struct sled_map sites;
	bool rebuilt;                         /* its file is out of reach */
	uint32_t first_id;                    /* for the caller to set, if it has sleds */
	const struct planned_object *planned; /* likewise, if it may have a plan */
};

/* If it cannot be read, the error is the warning to give. */
bool module_open(pid_t pid, const mapping_vec *mappings, const struct loaded_object *loaded,
		 struct tracee_module *out, struct error *err);
/* The address in the process of something that it exports, or 0. */
uint64_t module_export(const struct tracee_module *module, const char *name);
struct known_object module_for_runtime(const struct tracee_module *module);
/* Whether any of its functions has an id. */
bool module_is_traced(const struct tracee_module *module);
/* Whether some tracer has its sleds turned on. */
bool module_is_patched(pid_t pid, const struct tracee_module *module);
void module_close(struct tracee_module *module);
