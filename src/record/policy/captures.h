/* The recorder's side of --args. As each program or library is registered, it compiles a capture
 * list for every function that a pattern matches, and adds it to the table in the arena. That comes
 * before the object's sleds go on, so no call is missed. The overhead budget never drops these
 * functions. */
#pragma once

#include "args/expression.h"
#include "record/policy/patch_policy.h"

/* How one expression, or a pattern without any, has fared. */
struct capture_outcome {
	uint32_t suited, failed; /* functions */
	char *reason;            /* for the first failure, until the user has been told */
};

struct capture_request {
	const struct args_spec *spec;
	struct filter filter;
	uint32_t left_out; /* functions that it matches and --only or --skip does not trace */
	VEC(struct capture_outcome) outcomes;
};

/* Set `policy` and zero the rest. */
struct captures {
	struct patch_policy *policy;
	VEC(struct capture_request) requests;
	struct filter globs; /* of all requests */
	uint32_t last_id;    /* that has been looked at */
	uint32_t lists, items;
	bool said_overflow, said_full;
	string_vec warnings; /* for the caller to take */
};

void captures_add(struct captures *captures, const struct args_spec *spec);
/* Plans for the functions that the policy has decided on since the last call. */
void captures_register(struct captures *captures);
/* Whether every expression has suited some function. */
bool captures_are_settled(const struct captures *captures);
/* Before the recording begins: refuses an expression that suits none of the functions so far. */
bool captures_check(const struct captures *captures, struct error *err);
/* Adds to `warnings` what has failed since the last call. */
void captures_review(struct captures *captures);
void captures_free(struct captures *captures);
