#include "record/session/plans.h"

#include <sys/shm.h>

#include "base/names.h"
#include "base/units.h"
#include "format/plan.h"
#include "record/session/program.h"
#include "record/session/recorder.h"
#include "sites/patch/obstacles.h"

/* So many functions that were left out are named one by one. */
enum { NAMED_LIMIT = 3 };

struct planning {
	struct recorder *r;
	const struct object_file *file;
	struct sled_map sites;
	struct symbols *symbols;
	bool library_kept;
};

static string_vec names_of(const struct planning *p, const struct patch_function *function)
{
	return objects_name_function(p->symbols, p->file->name, function->address,
				     function->import);
}

static bool wants(void *context, const struct patch_function *function)
{
	struct planning *p = context;
	string_vec names = names_of(p, function);
	struct function_code code = { &p->sites.binary, p->symbols, function->address,
				      function->import };
	bool place_kept = policy_keeps_source(&p->r->policy, code) && p->library_kept;
	bool wanted = policy_judge(&p->r->policy, &names, place_kept) != FUNCTION_FILTERED;
	strings_free(&names);
	return wanted;
}

static void warn_of_imports(struct planning *p, const struct patch_plan *plan)
{
	if (plan->may_miss_imports)
		recorder_warn_about(p->r, "some library calls may be missing in", p->file->name,
				    "it bypasses the PLT, as with -fno-plt, and on this CPU not "
				    "every such call can be found");
}

static void warn_of_refusals(struct planning *p, const struct patch_plan *plan)
{
	size_t refused = plan->refused.count,
	       all = refused + plan->patched.count - plan->import_count;
	if (!refused)
		return;
	char *text =
		xasprintf("%s of %s functions of %s (%.2f%%) cannot be patched safely, and count "
			  "as part of their callers; 'fluoro sleds --patch' lists them",
			  units_count(refused).text, units_count(all).text, p->file->name,
			  100.0 * (double)refused / (double)all);
	recorder_warn(p->r, text);
	free(text);
	bool is_narrowed = plan->unwanted.count > all;
	vec_each (function, &plan->refused) {
		string_vec names = names_of(p, function);
		if ((is_narrowed && refused <= NAMED_LIMIT) ||
		    policy_judge(&p->r->policy, &names, false) == FUNCTION_PINNED)
			recorder_warn_about(p->r, "not tracing", *vec_last(&names),
					    function->reason);
		strings_free(&names);
	}
}

static bool publish(struct plans *plans, struct planned_object *object, struct error *err)
{
	byte_vec *bytes = &object->plan.bytes;
	int id;
	uint8_t *shared = server_create_segment(bytes->count, &id);
	if (!shared)
		return fail_os(err, "cannot create shared memory for its stubs (see 'ipcs -l')");
	struct plan *plan = (struct plan *)(void *)(bytes->items + PLAN_HEADER_OFFSET);
	plan->first_id = object->first_id;
	plans->has_lasting |= plan->lasting_count != 0;
	object->mapping = memcpy(shared, bytes->items, bytes->count);
	object->segment = (uint32_t)id + 1;
	server_seal_segment(id, plans->has_user ? &plans->user : NULL);
	return true;
}

/* The patched functions come first, as the plan numbers them. The others get ids too, so that they
 * are counted as filtered and their names can be suggested. */
static bool give_ids(struct planning *p, struct planned_object *object, struct error *err)
{
	const patch_function_vec *lists[] = { &object->plan.patched, &object->plan.unwanted };
	struct planned_functions functions = { .symbols = p->symbols,
					       .patched_count = (uint32_t)lists[0]->count };
	p->sites.functions.count = p->sites.sleds.count = 0;
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		vec_each (function, lists[i]) {
			vec_push(&p->sites.functions, function->address);
			vec_push(&functions.imports,
				 function->import ? xstrdup(function->import) : NULL);
		}
	}
	vec_each (sled, &object->plan.sleds)
		vec_push(&p->sites.sleds, *sled);
	functions.sites = p->sites;
	object->first_id = objects_register_planned(&p->r->objects, p->file, &functions, err);
	if (!object->first_id)
		strings_free(&functions.imports);
	policy_register(&p->r->policy);
	captures_register(&p->r->captures);
	return object->first_id;
}

static bool make_plan(struct planning *p, struct patch_request request, struct planned_object *out,
		      struct error *err)
{
	const struct patch_policy *policy = &p->r->policy;
	p->library_kept = filter_keeps_library(policy->filter, p->file->name);
	if (policy->filter->patterns.count) {
		request.wants = wants;
		request.context = p;
	}
	p->symbols = request.functions ? symbols_fetch(&p->sites.binary)
				       : symbols_open(&p->sites.binary);
	if (!patch_plan_make(&p->sites, p->symbols, &request, &out->plan, err))
		return false;
	warn_of_refusals(p, &out->plan);
	warn_of_imports(p, &out->plan);
	if (!out->plan.patched.count && !out->plan.unwanted.count)
		return true;
	return give_ids(p, out, err) &&
	       (!out->plan.patched.count || publish(&p->r->plans, out, err));
}

static bool is_chosen_library(struct filter *libraries, const struct planning *p)
{
	const char *soname = binary_soname(&p->sites.binary);
	return libraries->patterns.count && (filter_keeps_library(libraries, p->file->name) ||
					     (soname && filter_keeps_library(libraries, soname)));
}

static bool plan_file(struct planning *p, bool is_program, struct planned_object *out,
		      struct error *err)
{
	const struct record_options *options = p->r->options;
	if (!binary_open_descriptor(p->file->fd, p->file->path, &p->sites.binary, err))
		return false;
	bool done = sled_map_read(&p->sites, err);
	struct patch_request request = {
		.functions = is_program ? options->patch
					: is_chosen_library(options->patched_libraries, p)
	};
	request.imports =
		options->library_calls && (is_program || request.functions || p->sites.sleds.count);
	if (done && (request.functions || request.imports))
		done = p->file->is_rebuilt ? fail(err, ERROR_OS, "its file is gone or out of reach")
					   : make_plan(p, request, out, err);
	vec_free(&out->plan.bytes);
	vec_free(&out->plan.sleds);
	/* Otherwise the list of objects has taken them over. */
	if (!out->first_id && p->symbols)
		symbols_close(p->symbols);
	if (!out->first_id)
		sled_map_close(&p->sites);
	return done;
}

const struct planned_object *plans_get(struct recorder *r, const struct object_file *file,
				       bool is_program)
{
	uint64_t key = objects_identity_of(file->fd) + is_program;
	struct planned_object *object = map_get_pointer(&r->plans.by_file, key);
	struct error err;
	if (object)
		return object;
	if (!is_program)
		vec_push(&r->plans.libraries, xstrdup(lbasename(file->name)));
	object = xcalloc(1, sizeof *object);
	map_put(&r->plans.by_file, key, (uintptr_t)object);
	server_beat_by_timer(&r->server, true);
	if (!plan_file(&(struct planning){ .r = r, .file = file }, is_program, object, &err))
		recorder_warn_about(r, "cannot patch", file->name, err.text);
	server_beat_by_timer(&r->server, false);
	return object;
}

void plans_check_program(struct recorder *r)
{
	const struct program *program = r->program;
	struct binary binary;
	struct error ignored;
	if (!record_patches(r->options) || !program->is_elf || program->file.has_loader ||
	    program->file.is_loader || program->file.has_runtime ||
	    !binary_open(program->path, &binary, &ignored))
		return;
	struct symbols *symbols = symbols_open(&binary);
	const char *obstacle = obstacle_in_binary(&binary, symbols);
	if (obstacle)
		recorder_warn_about(r, "cannot patch", program->path, obstacle);
	symbols_close(symbols);
	binary_close(&binary);
}

void plans_warn_of_patterns(struct recorder *r)
{
	vec_each (pattern, &r->options->patched_libraries->patterns) {
		struct suggestions nearest = { 0 };
		if (pattern->matched)
			continue;
		vec_each (library, &r->plans.libraries)
			suggestions_consider(&nearest, pattern->glob, *library);
		char *text = suggestions_append(
			&nearest,
			xasprintf("--patch-library '%s' matches no library that was loaded",
				  pattern->glob));
		recorder_warn(r, text);
		suggestions_free(&nearest);
		free(text);
	}
}

void plans_free(struct plans *plans)
{
	strings_free(&plans->libraries);
	map_each (entry, &plans->by_file) {
		struct planned_object *object = map_entry_pointer(entry);
		if (object->mapping)
			shmdt(object->mapping);
		patch_plan_free(&object->plan);
		free(object);
	}
	map_free(&plans->by_file);
}
