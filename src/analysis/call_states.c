#include "analysis/call_states.h"

uint32_t call_states_begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	(void)sink, (void)thread, (void)function;
	return parent + 1;
}

void call_states_add(struct call_states *states, const struct spent_time *spent)
{
	uint64_t key = call_states_key(spent->thread, spent->stack, spent->node);
	uint64_t number = map_get(&states->open, key);
	if (spent->stretch.state == STATE_RUNNING)
		return;
	if (!number) {
		number = states->unused.count ? states->unused.items[--states->unused.count]
					      : states->times.count + 1;
		vec_extend(&states->times, number);
		map_put(&states->open, key, number);
	}
	state_times_add(&states->times.items[number - 1], &spent->stretch);
}

bool call_states_remove(struct call_states *states, uint64_t key, struct state_times *out)
{
	uint32_t number = (uint32_t)map_take(&states->open, key);
	*out = states->times.items[number - 1];
	states->times.items[number - 1] = (struct state_times){ 0 };
	vec_push(&states->unused, number);
	return true;
}

void call_states_free(struct call_states *states)
{
	map_free(&states->open);
	vec_free(&states->times);
	vec_free(&states->unused);
}
