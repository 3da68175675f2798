/* Gathers the states of each open call's self time, for a sink that wants them with the call. The
 * sink's `begin` is call_states_begin, so that a call's node is its depth. */
#pragma once

#include "analysis/spent.h"

/* All zeros is empty. */
struct call_states {
	struct map open; /* stack and depth to an index + 1; only calls that have waited are here */
	VEC(struct state_times) times;
	VEC(uint32_t) unused;
};

uint32_t call_states_begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function);
void call_states_add(struct call_states *states, const struct spent_time *spent);
bool call_states_remove(struct call_states *states, uint64_t key, struct state_times *out);
void call_states_free(struct call_states *states);

static inline uint64_t call_states_key(uint32_t thread, uint32_t stack, uint32_t node)
{
	return map_pair(stack ? ~stack : thread, node);
}

/* For a call that has ended. False if it ran all the time; `out` is then left as it is. */
static inline bool call_states_take(struct call_states *states, const struct call *call,
				    struct state_times *out)
{
	uint64_t key = call_states_key(call->thread, call->stack, call->node);
	return unlikely(map_get(&states->open, key)) && call_states_remove(states, key, out);
}
