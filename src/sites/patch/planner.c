#include "sites/patch/planner.h"

#include "format/executable.h"
#include "object/demangle.h"
#include "sites/patch/image.h"
#include "sites/patch/obstacles.h"

enum { ORIGIN_ALIGNMENT = 64 << 10 };

static bool is_wanted(const struct patch_request *request, const struct patch_function *function)
{
	return !request->wants || request->wants(request->context, function);
}

static void choose_regions(struct survey *survey, const struct sled_map *sleds,
			   const struct patch_request *request)
{
	vec_each (sled, &sleds->sleds) {
		struct region *region = survey_region(survey, sled->address);
		if (region)
			region->has_sleds = true;
	}
	/* A linked copy of the runtime is no part of the program. */
	GElf_Shdr runtime = { 0 };
	gelf_getshdr(binary_section(survey->binary, RUNTIME_CODE_SECTION), &runtime);
	vec_each (region, &survey->regions) {
		region->has_sleds |= region->start - runtime.sh_addr < runtime.sh_size;
		if (!region->fault)
			region->fault = obstacle_in_function(region->name);
		region->is_wanted =
			request->functions && !region->has_sleds && !region->is_part &&
			is_wanted(request, &(struct patch_function){ .address = region->start });
	}
}

static struct patch_function function_for(const struct import *import)
{
	return (struct patch_function){ .address = import->slot,
					.import = xasprintf("%s" IMPORT_SUFFIX, import->name) };
}

static void choose_imports(struct import_set *imports, const struct patch_request *request,
			   struct patch_plan *out)
{
	vec_each (import, &imports->all) {
		struct patch_function function = function_for(import);
		import->is_wanted = is_wanted(request, &function);
		if (import->is_wanted)
			free(function.import);
		else
			vec_push(&out->unwanted, function);
	}
}

static void list_functions(const struct function_set *set, const struct import_set *imports,
			   const struct patch_request *request, struct patch_plan *out)
{
	vec_each (function, &set->all) {
		const struct region *head = function_head(set, function);
		patch_function_vec *list = !function->is_wanted ? &out->unwanted
					   : function->reason   ? &out->refused
								: &out->patched;
		if (request->functions && !head->has_sleds && !head->has_no_caller)
			vec_push(list,
				 (struct patch_function){ head->start, NULL, function->reason });
	}
	/* What has a function's name, but is entered with a frame, and by no function. */
	vec_each (region, &set->survey->regions)
		if (region->is_wanted && region->name && !region->function)
			vec_push(&out->refused,
				 (struct patch_function){ region->start, NULL,
							  "it is entered without a call" });
	out->may_miss_imports = imports->may_miss_uses;
	vec_each (import, &imports->all) {
		if (import->is_used)
			vec_push(&out->patched, function_for(import));
		out->import_count += import->is_used;
	}
}

static struct moved_code extent_of(const struct survey *survey)
{
	struct moved_code extent = { survey->start, survey->start + survey->size };
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(survey->binary->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		extent.start = MIN(extent.start, segment.p_vaddr);
		extent.end = MAX(extent.end, segment.p_vaddr + segment.p_memsz);
	}
	return extent;
}

static bool write_plan(const struct placement *placement, const struct import_set *imports,
		       struct patch_plan *out, struct error *err)
{
	const struct survey *survey = placement->functions->survey;
	struct moved_code extent = extent_of(survey);
	struct stubs stubs;
	stubs_write(placement, imports, align_up(extent.end, ORIGIN_ALIGNMENT), &stubs);
	/* Stubs must branch to the code, but may only have to compute the addresses of data. */
	const struct arch_ops *arch = survey->ops->arch;
	if (extent.end - extent.start + arch->reach < arch->long_reach)
		extent = (struct moved_code){ survey->start, survey->start + survey->size };
	image_finish(&stubs, extent.start, extent.end - extent.start);
	vec_each (sled, &stubs.sleds)
		vec_push(&out->sleds,
			 (struct sled){ .address = stubs.origin + sled->offset,
					.function = out->patched.items[sled->function].address,
					.kind = (uint8_t)sled->kind });
	vec_each (site, &stubs.sites)
		vec_push(&out->moved, (struct moved_code){ site->start, site->end });
	vec_sort(&out->moved, compare_addresses);
	out->bytes = stubs.image;
	stubs.image = (byte_vec){ 0 };
	stubs_free(&stubs);
	return (out->bytes.count < PLAN_SIZE_LIMIT &&
		extent.end - extent.start + out->bytes.count < arch->reach) ||
	       fail(err, ERROR_LIMIT, "it is too large for a jump to reach across it");
}

bool patch_plan_make(const struct sled_map *sleds, struct symbols *symbols,
		     const struct patch_request *request, struct patch_plan *out, struct error *err)
{
	struct survey survey;
	struct import_set imports = { 0 };
	struct function_set functions;
	struct placement placement;
	const char *obstacle = obstacle_in_binary(&sleds->binary, symbols);
	*out = (struct patch_plan){ 0 };
	if (obstacle)
		return fail(err, ERROR_OS, "%s", obstacle);
	if (!survey_open(&sleds->binary, symbols, &survey, err))
		return false;
	choose_regions(&survey, sleds, request);
	if (request->imports)
		imports_list(&survey, &imports);
	choose_imports(&imports, request, out);
	imports_watch(&imports, &survey);
	survey_decode_wanted(&survey, imports.bypasses_plt);
	imports_find_uses(&imports, &survey);
	functions_find(&survey, &functions);
	placement_choose(&functions, &placement);
	list_functions(&functions, &imports, request, out);
	bool made = write_plan(&placement, &imports, out, err);
	placement_free(&placement);
	functions_free(&functions);
	imports_free(&imports);
	survey_close(&survey);
	return made;
}

static int compare_address_to_inside(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct moved_code *moved = item;
	return (address >= moved->end) - (address <= moved->start);
}

bool patch_plan_splits(const struct patch_plan *plan, uint64_t address)
{
	return plan->moved.count && bsearch(&address, plan->moved.items, plan->moved.count,
					    sizeof *plan->moved.items, compare_address_to_inside);
}

static void free_functions(patch_function_vec *functions)
{
	vec_each (function, functions)
		free(function->import);
	vec_free(functions);
}

void patch_plan_free(struct patch_plan *plan)
{
	free_functions(&plan->patched);
	free_functions(&plan->unwanted);
	free_functions(&plan->refused);
	vec_free(&plan->bytes);
	vec_free(&plan->sleds);
	vec_free(&plan->moved);
}
