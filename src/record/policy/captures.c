#include "record/policy/captures.h"

#include "args/plan.h"
#include "base/names.h"
#include "base/units.h"

void captures_add(struct captures *captures, const struct args_spec *spec)
{
	vec_push(&captures->requests, (struct capture_request){ .spec = spec });
	struct capture_request *request = vec_last(&captures->requests);
	filter_add_glob(&request->filter, FILTER_ONLY, spec->glob);
	filter_add_glob(&captures->globs, FILTER_ONLY, spec->glob);
	vec_extend(&request->outcomes, MAX(spec->expressions.count, 1));
	captures->policy->valued = &captures->globs;
	/* A function that is named in full is traced whatever the filters say. */
	if (!strpbrk(spec->glob, "*?"))
		policy_pin(captures->policy, spec->glob);
}

static void count_outcome(struct capture_outcome *outcome, const char *function,
			  const char *problem)
{
	outcome->suited += !problem;
	if (problem && !outcome->failed++) {
		char *name = name_without_parameters(function);
		outcome->reason = xasprintf("in %s, %s", name, problem);
		free(name);
	}
}

static void plan_request(struct capture_request *request, struct signature *signature,
			 const char *function, struct capture_plan *plan)
{
	const struct args_spec *spec = request->spec;
	struct error err;
	if (!signature) {
		vec_each (outcome, &request->outcomes)
			count_outcome(outcome, function,
				      "the calling convention of its CPU is unknown to Fluoro");
	} else if (!spec->expressions.count) {
		plan_add_all(plan, signature);
		count_outcome(request->outcomes.items, function,
			      signature->described
				      ? NULL
				      : "there is no debug information; build with -g, or name the "
					"values, as in @arg1,arg2/s," RESULT_NAME);
	}
	for (size_t i = 0; signature && i < spec->expressions.count; i++) {
		bool suits = plan_add_expression(plan, signature, spec, &spec->expressions.items[i],
						 &err);
		count_outcome(&request->outcomes.items[i], function, suits ? NULL : err.text);
	}
}

/* False if the table is full. */
static bool publish(struct captures *captures, const struct capture_plan *plan, uint32_t id)
{
	struct capture_table *table = captures->policy->server->captures;
	struct capture_list list = plan_list(plan, id);
	uint32_t index = captures->items + 1, at = index + 1;
	if (captures->lists == CAPTURE_FUNCTION_LIMIT ||
	    at + list.step_counts[0] + list.step_counts[1] > CAPTURE_STEP_LIMIT)
		return false;
	table->items[index].list = list;
	for (size_t moment = 0; moment < CAPTURE_MOMENTS; moment++)
		vec_each (step, &plan->steps[moment])
			table->items[at++].step = *step;
	store_release(&table->places[capture_place(table, id)], index);
	captures->items = at - 1;
	captures->lists++;
	return true;
}

static void warn_once(struct captures *captures, bool *said, char *text)
{
	if (*said)
		free(text);
	else
		vec_push(&captures->warnings, text);
	*said = true;
}

static void adopt_plan(struct captures *captures, const struct capture_plan *plan, uint32_t id,
		       const char *function)
{
	if (plan->overflowed)
		warn_once(
			captures, &captures->said_overflow,
			xasprintf("--args: %s has too many values for one event, so its last ones "
				  "are null; name those that matter, after '@'",
				  function));
	if (!publish(captures, plan, id)) {
		warn_once(captures, &captures->said_full,
			  xasprintf("--args matches too many functions: there is no room for the "
				    "values of any after the first %s",
				    units_count(captures->lists).text));
		return;
	}
	byte_vec layout = { 0 };
	plan_store_layout(plan, id, &layout);
	objects_set_layout(captures->policy->objects, id, &layout);
	policy_keep(captures->policy, id);
	vec_free(&layout);
}

static bool matches(struct filter *filter, const string_vec *names)
{
	return filter_keeps_function(filter, (const char *const *)names->items, names->count);
}

/* Folded functions share their code, and so their list: only one has DWARF at that address. */
static void plan_function(struct captures *captures, struct signature_source *source, uint32_t id,
			  const string_vec *names)
{
	struct function_code code = objects_code_of(captures->policy->objects, id);
	bool is_filtered = captures->policy->states.items[id] == FUNCTION_FILTERED ||
			   !policy_can_trace(captures->policy, id);
	if (source->binary != code.binary) {
		signature_source_close(source);
		*source = signature_source_open(code.binary, code.symbols);
	}
	struct signature signature = { 0 };
	struct capture_plan plan = { 0 };
	vec_each (request, &captures->requests) {
		if (!matches(&request->filter, names))
			continue;
		if (is_filtered) {
			request->left_out++;
			continue;
		}
		if (source->convention && !signature.result.type)
			signature = code.import ? signature_of_import(source, code.import)
						: signature_read(source, code.address);
		plan_request(request, source->convention ? &signature : NULL, names->items[0],
			     &plan);
	}
	if (plan.is_wanted)
		adopt_plan(captures, &plan, id, names->items[0]);
	plan_free(&plan);
	signature_free(&signature);
}

void captures_register(struct captures *captures)
{
	const struct objects *objects = captures->policy->objects;
	struct signature_source source = { 0 };
	while (captures->requests.count && captures->last_id < objects->last_id) {
		string_vec names = objects_names_of(objects, ++captures->last_id);
		if (matches(&captures->globs, &names))
			plan_function(captures, &source, captures->last_id, &names);
		strings_free(&names);
	}
	signature_source_close(&source);
}

bool captures_are_settled(const struct captures *captures)
{
	vec_each (request, &captures->requests)
		for (size_t i = 0; i < request->spec->expressions.count; i++)
			if (!request->outcomes.items[i].suited)
				return false;
	return true;
}

bool captures_check(const struct captures *captures, struct error *err)
{
	vec_each (request, &captures->requests) {
		for (size_t i = 0; i < request->spec->expressions.count; i++) {
			const struct capture_outcome *outcome = &request->outcomes.items[i];
			if (!outcome->suited && outcome->reason)
				return fail(
					err, ERROR_USAGE, "--args '%s@%s': %s", request->spec->glob,
					request->spec->expressions.items[i].text, outcome->reason);
		}
	}
	return true;
}

void captures_review(struct captures *captures)
{
	vec_each (request, &captures->requests) {
		const struct args_spec *spec = request->spec;
		uint32_t planned = 0;
		for (size_t i = 0; i < request->outcomes.count; i++) {
			struct capture_outcome *outcome = &request->outcomes.items[i];
			bool has_text = spec->expressions.count;
			planned += outcome->suited + outcome->failed;
			if (outcome->reason)
				vec_push(
					&captures->warnings,
					xasprintf(
						"--args '%s%s%s' has no value in %s function%s: %s",
						spec->glob, has_text ? "@" : "",
						has_text ? spec->expressions.items[i].text : "",
						units_count(outcome->failed).text,
						plural(outcome->failed), outcome->reason));
			free(outcome->reason);
			outcome->reason = NULL;
		}
		if (request->left_out && !planned)
			vec_push(&captures->warnings,
				 xasprintf("--args '%s' matches only functions that the filters "
					   "leave out",
					   spec->glob));
	}
}

void captures_free(struct captures *captures)
{
	vec_each (request, &captures->requests) {
		vec_each (outcome, &request->outcomes)
			free(outcome->reason);
		vec_free(&request->outcomes);
		filter_free(&request->filter);
	}
	vec_free(&captures->requests);
	filter_free(&captures->globs);
	strings_free(&captures->warnings);
}
