#include "analysis/profile/by_value.h"

#include <xxhash.h>

#include "base/names.h"

enum { OTHER_NAME_LIMIT = 16 };

static void note_other_name(struct by_value *split, const char *name)
{
	vec_each (earlier, &split->other_names)
		name = name && strcmp(*earlier, name) != 0 ? name : NULL;
	if (name && split->other_names.count < OTHER_NAME_LIMIT)
		vec_push(&split->other_names, xstrdup(name));
}

static uint32_t group_of(struct by_value *split, uint32_t function, const struct value *value)
{
	uint64_t key = XXH3_64bits_withSeed(value->text, strlen(value->text),
					    map_pair(value->kind, function));
	vec_extend(&split->counts, (size_t)function + 1);
	bool is_rest = !map_get(&split->by_hash, key) &&
		       (split->counts.items[function] >= VALUES_PER_FUNCTION ||
			split->groups.count >= VALUE_GROUP_LIMIT);
	uint64_t number = map_intern(&split->by_hash, is_rest ? function : key);
	if (number > split->groups.count) {
		struct value own = { split->name, is_rest ? VALUE_WORDS : value->kind,
				     xstrdup(is_rest ? "(other values)" : value->text) };
		vec_push(&split->groups, (struct value_group){ function, is_rest, own });
		split->counts.items[function]++;
		split->overflowed |= is_rest;
	}
	return (uint32_t)number - 1;
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	call_states_add(&((struct by_value *)sink)->open, spent);
}

/* A call's group shows only at its end, so the profile gets each state's time in one piece. */
static void pass_states(struct sink *profile, const struct call *call,
			const struct state_times *states)
{
	for (enum run_state state = 0; state < RUN_STATES; state++)
		if (states->ns[state])
			profile->spent(profile, &(struct spent_time){ { 0, states->ns[state], state,
									.place = NO_PLACE },
								      call->function,
								      .thread = call->thread });
}

static void end(struct sink *sink, const struct call *call)
{
	struct by_value *split = (struct by_value *)sink;
	struct state_times states = { 0 };
	call_states_take(&split->open, call, &states);
	if (!call->values || !values_decode(call->values, &split->values))
		return;
	const struct value *value = values_find(&split->values, split->name);
	if (value) {
		struct call grouped = *call;
		grouped.function = group_of(split, call->function, value);
		pass_states(split->inner, &grouped, &states);
		split->inner->end(split->inner, &grouped);
	} else if (!split->groups.count) {
		vec_each (other, &split->values.arguments)
			note_other_name(split, other->name);
		note_other_name(split, split->values.result.name);
	}
}

void by_value_init(struct by_value *split)
{
	split->sink = (struct sink){
		.begin = call_states_begin, .end = end, .wants_values = true, .spent = add_spent
	};
}

struct catalog by_value_catalog(const struct by_value *split, const struct catalog *functions)
{
	struct catalog groups = { 0 };
	vec_each (group, &split->groups) {
		struct function entry = functions->functions.items[group->function];
		char *bare = name_without_parameters(entry.name);
		struct output name = { 0 };
		output_print(&name, "%s: ", bare);
		value_print(&name, &group->value);
		output_write(&name, "", 1);
		entry.name = (char *)name.pending.items;
		entry.object = xstrdup(entry.object);
		entry.build_id = xstrdup(entry.build_id);
		entry.file = xstrdup(entry.file);
		vec_push(&groups.functions, entry);
		free(bare);
	}
	return groups;
}

void by_value_free(struct by_value *split)
{
	vec_each (group, &split->groups)
		free((char *)group->value.text);
	vec_free(&split->groups);
	vec_free(&split->counts);
	strings_free(&split->other_names);
	map_free(&split->by_hash);
	call_states_free(&split->open);
	value_list_free(&split->values);
}
