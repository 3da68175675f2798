#include "record/policy/patch_policy.h"

enum { PIN_LIMIT = 4096 };

static void set_state(struct patch_policy *policy, uint32_t id, enum function_state state)
{
	bool off = state == FUNCTION_FILTERED || state == FUNCTION_DROPPED;
	uint32_t *filtered = &policy->objects->writer->header.skipped;
	*filtered = *filtered + (state == FUNCTION_FILTERED) -
		    (policy->states.items[id] == FUNCTION_FILTERED);
	policy->states.items[id] = (uint8_t)state;
	if (skip_get(policy->server->skipped, id) == SKIP_NEVER)
		return;
	skip_set(policy->server->skipped, id,
		 policy->withdrawn.items[id] ? SKIP_FOR_GOOD
		 : off                       ? SKIP_FOR_NOW
					     : SKIP_NOT);
}

void policy_keep(struct patch_policy *policy, uint32_t id)
{
	set_state(policy, id, FUNCTION_PINNED);
	if (!policy->server->arena->coarse_clock.stale_ticks)
		return;
	skip_set(policy->server->skipped, id, SKIP_NEVER);
	control_log_add(policy->control_log,
			(struct control_event){ CONTROL_EXACT_CLOCK, id, 0, 0 });
}

static struct pin *add_pin(struct patch_policy *policy, const char *glob, uint32_t trigger)
{
	vec_push(&policy->pins, (struct pin){ .trigger = trigger });
	filter_add_glob(&vec_last(&policy->pins)->filter, FILTER_ONLY, glob);
	return vec_last(&policy->pins);
}

void policy_add_trigger(struct patch_policy *policy, const char *glob, uint64_t ns)
{
	add_pin(policy, glob, triggers_add(policy->triggers, ns) + 1);
}

static bool matches(struct filter *filter, const string_vec *names)
{
	return filter_keeps_function(filter, (const char *const *)names->items, names->count);
}

bool policy_keeps_source(struct patch_policy *policy, struct function_code code)
{
	const struct glob_set *sets = policy->filter->sets;
	if (code.import ||
	    !(sets[FILTER_ONLY_FILE].links.count || sets[FILTER_SKIP_FILE].links.count))
		return true;
	struct location location = symbols_locate(code.symbols, code.address);
	bool kept = filter_keeps_file(policy->filter, location.file);
	free(location.file);
	return kept;
}

enum function_state policy_judge(struct patch_policy *policy, const string_vec *names,
				 bool place_kept)
{
	bool is_kept = matches(policy->filter, names) && place_kept;
	vec_each (pin, &policy->pins)
		if (matches(&pin->filter, names))
			return FUNCTION_PINNED;
	return is_kept ? FUNCTION_TRACED : FUNCTION_FILTERED;
}

static enum function_state decide(struct patch_policy *policy, uint32_t id, bool library_kept)
{
	string_vec names = objects_names_of(policy->objects, id);
	enum function_state state = policy_judge(
		policy, &names,
		policy_keeps_source(policy, objects_code_of(policy->objects, id)) && library_kept);
	vec_each (pin, &policy->pins)
		if (state == FUNCTION_PINNED && matches(&pin->filter, &names) && pin->trigger) {
			triggers_watch(policy->triggers, pin->trigger - 1, id);
			policy_keep(policy, id);
		}
	strings_free(&names);
	return state;
}

void policy_withdraw(struct patch_policy *policy, uint32_t id)
{
	policy->withdrawn.items[id] = true;
}

bool policy_can_trace(const struct patch_policy *policy, uint32_t id)
{
	return !policy->withdrawn.items[id] &&
	       objects_origin_of(policy->objects, id) != ORIGIN_UNPLANNED;
}

void policy_register(struct patch_policy *policy)
{
	uint32_t first = (uint32_t)MAX(policy->states.count, 1), last = policy->objects->last_id;
	vec_extend(&policy->states, (size_t)last + 1);
	vec_extend(&policy->withdrawn, (size_t)last + 1);
	if (!policy->filter->patterns.count && !policy->pins.count)
		return;
	const char *path = NULL;
	bool library_kept = true;
	for (uint32_t id = first; id <= last; id++) {
		if (path != objects_path_of(policy->objects, id)) {
			path = objects_path_of(policy->objects, id);
			library_kept = filter_keeps_library(policy->filter, path);
		}
		set_state(policy, id, decide(policy, id, library_kept));
	}
}

static void pin_now(struct patch_policy *policy, uint32_t id, uint64_t ticks)
{
	enum function_state state = policy->states.items[id];
	if (state == FUNCTION_FILTERED)
		control_log_add(policy->control_log,
				(struct control_event){ CONTROL_DROP, id, 0, true });
	if (state == FUNCTION_FILTERED || state == FUNCTION_DROPPED)
		control_log_add(policy->control_log,
				(struct control_event){ CONTROL_RESTORE, id, ticks, 0 });
	set_state(policy, id, FUNCTION_PINNED);
}

bool policy_pin(struct patch_policy *policy, const char *glob)
{
	vec_each (pin, &policy->pins)
		if (!strcmp(pin->filter.patterns.items->glob, glob))
			return pin->filter.patterns.items->matched;
	if (policy->pins.count == PIN_LIMIT)
		return false;
	struct pin *pin = add_pin(policy, glob, 0);
	for (uint32_t id = 1; id < policy->states.count; id++) {
		string_vec names = objects_names_of(policy->objects, id);
		if (policy_can_trace(policy, id) && matches(&pin->filter, &names))
			pin_now(policy, id, policy->server->ticks());
		strings_free(&names);
	}
	policy_publish(policy);
	return pin->filter.patterns.items->matched;
}

/* The time is read before any sled changes, and logged last, since that can take long. */
void policy_change(struct patch_policy *policy, const uint32_t *ids, size_t count,
		   enum function_state state)
{
	enum control_kind kind = state == FUNCTION_DROPPED ? CONTROL_DROP : CONTROL_RESTORE;
	uint64_t ticks =
		coarse_clock_advance(&policy->server->arena->coarse_clock, policy->server->ticks());
	for (size_t i = 0; i < count; i++)
		set_state(policy, ids[i], state);
	policy_publish(policy);
	for (size_t i = 0; i < count; i++)
		control_log_add(policy->control_log,
				(struct control_event){ kind, ids[i], ticks, 0 });
}

void policy_publish(const struct patch_policy *policy)
{
	fetch_add(&policy->server->arena->generation.count, 1);
}

void policy_free(struct patch_policy *policy)
{
	vec_each (pin, &policy->pins)
		filter_free(&pin->filter);
	vec_free(&policy->pins);
	vec_free(&policy->states);
	vec_free(&policy->withdrawn);
}
