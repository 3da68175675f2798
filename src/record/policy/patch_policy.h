/* The patch policy decides which functions have their sleds on. Filters leave some out, the
 * overhead controller drops and restores others, and triggers and fluoro_trace_function() pin some
 * on. It keeps a bit for each function in the arena, and a new patch generation makes processes
 * apply them. */
#pragma once

#include "record/flight/triggers.h"
#include "record/pipeline/control_log.h"
#include "record/policy/filter.h"
#include "record/session/arena_server.h"

enum function_state { FUNCTION_TRACED, FUNCTION_FILTERED, FUNCTION_DROPPED, FUNCTION_PINNED };

/* Functions that are traced whatever else is asked. */
struct pin {
	struct filter filter;
	uint32_t trigger; /* its index + 1, or 0 if the program asked for them */
};

struct patch_policy {
	const struct arena_server *server;
	struct objects *objects;
	struct control_log *control_log;
	struct filter *filter;
	const struct filter *valued; /* the patterns of --args, or NULL */
	struct triggers *triggers;
	VEC(struct pin) pins;
	byte_vec states;    /* by function id */
	byte_vec withdrawn; /* likewise: its detours are undone, so it can never be traced again */
};

/* Before any object: calls of these functions that last longer than `ns` save a window. */
void policy_add_trigger(struct patch_policy *policy, const char *glob, uint64_t ns);
/* Decides on the functions of the objects that have been admitted since the last call. */
void policy_register(struct patch_policy *policy);
/* Whether the filters on source files keep it. */
bool policy_keeps_source(struct patch_policy *policy, struct function_code code);
/* The state that a function with these names would start in. `place_kept` is of its library and
 * its source file. */
enum function_state policy_judge(struct patch_policy *policy, const string_vec *names,
				 bool place_kept);
/* Makes the next drop of a function that has stubs final, which takes its last cost away. */
void policy_withdraw(struct patch_policy *policy, uint32_t id);
/* Whether its sleds can be turned on. */
bool policy_can_trace(const struct patch_policy *policy, uint32_t id);
/* Pins a function whose object is being registered, and gives it the exact clock. */
void policy_keep(struct patch_policy *policy, uint32_t id);
/* Traces these functions from now on, and returns whether there are any so far. */
bool policy_pin(struct patch_policy *policy, const char *glob);
/* For the overhead controller: `state` is FUNCTION_DROPPED or FUNCTION_TRACED. */
void policy_change(struct patch_policy *policy, const uint32_t *ids, size_t count,
		   enum function_state state);
/* Has every process apply the bits. */
void policy_publish(const struct patch_policy *policy);
void policy_free(struct patch_policy *policy);
