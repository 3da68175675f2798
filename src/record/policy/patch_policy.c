#include "record/policy/patch_policy.h"

enum { PIN_LIMIT = 4096 };

static void set_standing(struct steering *steering, uint32_t id, enum standing standing)
{
	uint32_t *word = &steering->host->arena->skipped[id / 32], bit = UINT32_C(1) << id % 32;
	bool off = standing == STANDING_FILTERED || standing == STANDING_DROPPED;
	uint32_t *filtered = &steering->objects->writer->header.skipped;
	*filtered = *filtered + (standing == STANDING_FILTERED) -
		    (steering->standings.items[id] == STANDING_FILTERED);
	steering->standings.items[id] = (uint8_t)standing;
	store_relaxed(word, off ? *word | bit : *word & ~bit);
}

static struct pin *add_pin(struct steering *steering, const char *glob, uint64_t threshold)
{
	vec_push(&steering->pins, (struct pin){ .threshold = threshold });
	filter_add_glob(&vec_last(&steering->pins)->filter, FILTER_ONLY, glob);
	return vec_last(&steering->pins);
}

void steering_add_trigger(struct steering *steering, const char *glob, uint64_t ns)
{
	add_pin(steering, glob, ns + 1);
}

static bool matches(struct filter *filter, const string_vec *names)
{
	return filter_keeps_function(filter, (const char *const *)names->items, names->count);
}

static void add_threshold(struct triggers *triggers, uint32_t id, uint64_t threshold)
{
	vec_extend(&triggers->thresholds, (size_t)id + 1);
	uint64_t *known = &triggers->thresholds.items[id];
	*known = *known ? MIN(*known, threshold) : threshold;
}

static enum standing decide(struct steering *steering, uint32_t id, bool library_kept)
{
	string_vec names = objects_names_of(steering->objects, id);
	enum standing standing = matches(steering->filter, &names) && library_kept
					 ? STANDING_TRACED
					 : STANDING_FILTERED;
	vec_each (pin, &steering->pins) {
		if (!matches(&pin->filter, &names))
			continue;
		standing = STANDING_PINNED;
		if (pin->threshold)
			add_threshold(steering->triggers, id, pin->threshold);
	}
	strings_free(&names);
	return standing;
}

void steering_admit(struct steering *steering)
{
	uint32_t first = (uint32_t)MAX(steering->standings.count, 1),
		 last = steering->objects->last_id;
	vec_extend(&steering->standings, (size_t)last + 1);
	if (!steering->filter->patterns.count && !steering->pins.count)
		return;
	const char *path = NULL;
	bool library_kept = true;
	for (uint32_t id = first; id <= last; id++) {
		if (path != objects_path_of(steering->objects, id)) {
			path = objects_path_of(steering->objects, id);
			library_kept = filter_keeps_library(steering->filter, path);
		}
		set_standing(steering, id, decide(steering, id, library_kept));
	}
}

static void pin_now(struct steering *steering, uint32_t id, uint64_t ticks)
{
	enum standing standing = steering->standings.items[id];
	if (standing == STANDING_FILTERED)
		journal_add(steering->journal, (struct control_event){ CONTROL_DROP, id, 0, true });
	if (standing == STANDING_FILTERED || standing == STANDING_DROPPED)
		journal_add(steering->journal,
			    (struct control_event){ CONTROL_RESTORE, id, ticks, 0 });
	set_standing(steering, id, STANDING_PINNED);
}

bool steering_pin(struct steering *steering, const char *glob)
{
	vec_each (pin, &steering->pins)
		if (!strcmp(pin->filter.patterns.items->glob, glob))
			return pin->filter.patterns.items->matched;
	if (steering->pins.count == PIN_LIMIT)
		return false;
	struct pin *pin = add_pin(steering, glob, 0);
	for (uint32_t id = 1; id < steering->standings.count; id++) {
		string_vec names = objects_names_of(steering->objects, id);
		if (matches(&pin->filter, &names))
			pin_now(steering, id, steering->host->ticks());
		strings_free(&names);
	}
	steering_publish(steering);
	return pin->filter.patterns.items->matched;
}

void steering_drop(struct steering *steering, uint32_t id, uint64_t ticks)
{
	journal_add(steering->journal, (struct control_event){ CONTROL_DROP, id, ticks, false });
	set_standing(steering, id, STANDING_DROPPED);
}

void steering_restore(struct steering *steering, uint32_t id, uint64_t ticks)
{
	journal_add(steering->journal, (struct control_event){ CONTROL_RESTORE, id, ticks, 0 });
	set_standing(steering, id, STANDING_TRACED);
}

void steering_publish(const struct steering *steering)
{
	fetch_add(&steering->host->arena->generation.count, 1);
}

string_vec steering_complaints(const struct steering *steering)
{
	string_vec complaints = filter_complaints(steering->filter);
	vec_each (pin, &steering->pins) {
		string_vec more = filter_complaints(&pin->filter);
		vec_each (complaint, &more)
			vec_push(&complaints, *complaint);
		vec_free(&more);
	}
	return complaints;
}

void steering_free(struct steering *steering)
{
	vec_each (pin, &steering->pins)
		filter_free(&pin->filter);
	vec_free(&steering->pins);
	vec_free(&steering->standings);
}
