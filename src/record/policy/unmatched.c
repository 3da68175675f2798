#include "record/policy/unmatched.h"

#include "base/names.h"
#include "base/units.h"

/* Finding the nearest names takes a comparison with every function, so only a few patterns get
 * them. More are listed, and the rest are counted. */
enum { SUGGESTED_LIMIT = 5, LISTED_LIMIT = 50 };

typedef VEC(const struct filter_pattern *) pattern_list;

static void add_unmatched(pattern_list *list, const struct filter *filter)
{
	vec_each (pattern, &filter->patterns)
		if (!pattern->matched)
			vec_push(list, pattern);
}

static bool is_for_library(const struct filter_pattern *pattern)
{
	return pattern->kind == FILTER_ONLY_LIBRARY || pattern->kind == FILTER_SKIP_LIBRARY;
}

static bool is_for_file(const struct filter_pattern *pattern)
{
	return pattern->kind >= FILTER_ONLY_FILE;
}

static void find_nearest(const struct objects *objects, const pattern_list *list,
			 struct suggestions out[SUGGESTED_LIMIT])
{
	for (uint32_t id = 1; list->count && id <= objects->last_id; id++) {
		string_vec names = objects_names_of(objects, id);
		char *function = name_without_parameters(*vec_last(&names));
		const char *library = lbasename(objects_path_of(objects, id));
		for (size_t i = 0; i < MIN(list->count, SUGGESTED_LIMIT); i++)
			if (!is_for_file(list->items[i]))
				suggestions_consider(&out[i], list->items[i]->glob,
						     is_for_library(list->items[i]) ? library
										    : function);
		free(function);
		strings_free(&names);
	}
}

string_vec unmatched_warnings(const struct patch_policy *policy, bool so_far, bool is_patching)
{
	const char *when = so_far ? " so far" : "";
	struct suggestions nearest[SUGGESTED_LIMIT] = { 0 };
	string_vec warnings = { 0 };
	pattern_list list = { 0 };
	vec_each (pin, &policy->pins)
		if (pin->trigger || !so_far)
			add_unmatched(&list, &pin->filter);
	add_unmatched(&list, policy->filter);
	if (policy->valued)
		add_unmatched(&list, policy->valued);
	find_nearest(policy->objects, &list, nearest);
	for (size_t i = 0; i < MIN(list.count, LISTED_LIMIT); i++) {
		char *text = xasprintf("'%s' matches no %s %s%s", list.items[i]->glob,
				       is_for_library(list.items[i]) ? "program or library"
				       : is_for_file(list.items[i])  ? "source file"
								     : "function",
				       is_for_file(list.items[i]) ? "in the debug information"
				       : is_patching              ? "that can be traced"
								  : "with sleds",
				       when);
		if (i < SUGGESTED_LIMIT) {
			text = suggestions_append(&nearest[i], text);
			suggestions_free(&nearest[i]);
		}
		vec_push(&warnings, text);
	}
	if (list.count > LISTED_LIMIT)
		vec_push(&warnings, xasprintf("patterns that match nothing%s: %s more", when,
					      units_count(list.count - LISTED_LIMIT).text));
	vec_free(&list);
	return warnings;
}
