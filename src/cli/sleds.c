/* `fluoro sleds`: lists a binary's sleds, each with its true kind and the kind in the sled map.
 * With --patch it lists the functions that have none, and whether each can be patched. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/command.h"
#include "sites/compiler_bugs.h"
#include "sites/patch/planner.h"

enum { FLAG_FORMAT, FLAG_PATCH, FLAG_FULL_NAMES };

static const flag_table flags = {
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print them (default: text)" },
	[FLAG_PATCH] = { "patch", 0, NULL,
			 "List the functions without sleds, and whether each can be patched" },
	[FLAG_FULL_NAMES] = { "full-names", 0, NULL, "Never shorten a long name in text" },
};

static const char *kind_name(unsigned kind)
{
	static const char *const names[SLED_KIND_COUNT] = { "entry",     "exit",   "tail",
							    "entry-arg", "custom", "typed" };
	return kind < SLED_KIND_COUNT ? names[kind] : "unknown";
}

static void print_text(const struct sled *sled, unsigned kind, const char *name)
{
	int used = printf("0x%-10" PRIx64 "  %-9s  %-9s  ", sled->address, kind_name(kind),
			  kind_name(sled->kind));
	terminal_print_name(name, MAX(terminal_width(), 60) - (size_t)used);
	putchar('\n');
}

static void print_json(struct json *json, const struct sled *sled, unsigned kind, const char *name)
{
	json_object(json, NULL);
	json_string(json, "function", name);
	json_uint(json, "address", sled->address);
	json_string(json, "kind", kind_name(kind));
	json_string(json, "map_kind", kind_name(sled->kind));
	json_uint(json, "function_address", sled->function);
	json_end(json);
}

static void warn_of_bugs(const struct sled_map *map, const struct symbols *symbols)
{
	const struct binary *binary = &map->binary;
	fflush(stdout);
	for (const struct compiler_bug *bug = binary->arch ? binary->arch->bugs : NULL;
	     bug && bug->effect; bug++) {
		if (!compiler_bug_shows(bug, map, symbols))
			continue;
		char *remedy = compiler_bug_flags(bug);
		say("warning: on %s, %s; build with %s", binary->arch->name, bug->effect, remedy);
		free(remedy);
	}
}

static char *name_at(const struct binary *binary, const struct symbols *symbols, uint64_t function)
{
	char *name = symbols_name(symbols, function);
	return name ? name : xasprintf("%s+0x%" PRIx64, lbasename(binary->path), function);
}

static void print_sleds(const struct sled_map *map, enum print_format format)
{
	const struct binary *binary = &map->binary;
	struct symbols *symbols = symbols_open(binary);
	char *name = NULL;
	struct json *json = format == FORMAT_JSON ? print_json_begin() : NULL;
	if (json)
		json_array(json, "sleds");
	else
		print_heading("Address       Kind       Map says   Function");
	vec_each (sled, &map->sleds) {
		if (!name || sled->function != sled[-1].function) {
			free(name);
			name = name_at(binary, symbols, sled->function);
		}
		if (json)
			print_json(json, sled, sled_true_kind(binary, symbols, sled), name);
		else
			print_text(sled, sled_true_kind(binary, symbols, sled), name);
	}
	if (json) {
		json_end(json);
		print_json_end(json);
	} else {
		printf("\n%s sleds in %s function%s\n", units_count(map->sleds.count).text,
		       units_count(map->functions.count).text, plural(map->functions.count));
	}
	free(name);
	warn_of_bugs(map, symbols);
	symbols_close(symbols);
}

static void print_function(struct json *json, const struct patch_function *function,
			   const char *name)
{
	if (!json) {
		int used = printf("0x%-10" PRIx64 "  %-9s  ", function->address,
				  function->reason ? "no" : "yes");
		terminal_print_name(name, MAX(terminal_width(), 60) - (size_t)used);
		printf("%s%s\n", function->reason ? ": " : "",
		       function->reason ? function->reason : "");
		return;
	}
	json_object(json, NULL);
	json_string(json, "name", name);
	json_uint(json, "address", function->address);
	json_bool(json, "patchable", !function->reason);
	json_string(json, "reason", function->reason);
	json_end(json);
}

static int compare_functions(const void *left, const void *right)
{
	return COMPARE(((const struct patch_function *)left)->address,
		       ((const struct patch_function *)right)->address);
}

static void print_plan(const struct sled_map *map, const struct symbols *symbols,
		       const struct patch_plan *plan, enum print_format format)
{
	patch_function_vec all = { 0 };
	vec_each (function, &plan->patched)
		vec_push(&all, *function);
	vec_each (function, &plan->refused)
		vec_push(&all, *function);
	vec_sort(&all, compare_functions);
	struct json *json = format == FORMAT_JSON ? print_json_begin() : NULL;
	if (json)
		json_array(json, "functions");
	else
		print_heading("Address       Patchable  Function");
	vec_each (function, &all) {
		char *name = name_at(&map->binary, symbols, function->address);
		print_function(json, function, name);
		free(name);
	}
	if (json) {
		json_end(json);
		json_uint(json, "functions_with_sleds", map->functions.count);
		print_json_end(json);
	} else {
		printf("\n%s of %s function%s without sleds can be patched (%.1f%%)\n",
		       units_count(plan->patched.count).text, units_count(all.count).text,
		       plural(all.count), percent_of(plan->patched.count, MAX(all.count, 1)));
	}
	vec_free(&all);
}

static bool list_patchable(const struct sled_map *map, enum print_format format, struct error *err)
{
	struct symbols *symbols = symbols_fetch(&map->binary);
	struct patch_plan plan;
	struct error cause;
	bool made = patch_plan_make(map, symbols, &(struct patch_request){ .functions = true },
				    &plan, &cause) ||
		    fail(err, cause.kind, "cannot patch %s: %s", map->binary.path, cause.text);
	if (made)
		print_plan(map, symbols, &plan, format);
	patch_plan_free(&plan);
	symbols_close(symbols);
	return made;
}

static bool list_sleds(const struct sled_map *map, enum print_format format, struct error *err)
{
	if (!map->sleds.count)
		return fail(err, ERROR_OS, "%s has no sleds; %s", map->binary.path,
			    sleds_how_to_build(&map->binary));
	print_sleds(map, format);
	return true;
}

static bool run(struct args *args, struct error *err)
{
	terminal_keep_whole_names(args->values[FLAG_FULL_NAMES]);
	struct sled_map map;
	if (args->count != 1)
		return fail(err, ERROR_USAGE, "sleds takes one program, library or object file");
	if (!sled_map_open(args->operands[0], &map, err))
		return false;
	bool listed = (args->values[FLAG_PATCH] ? list_patchable : list_sleds)(
		&map, args_choice(args, FLAG_FORMAT), err);
	sled_map_close(&map);
	return listed;
}

const struct command sleds_command = {
	.name = "sleds",
	.operands = "BINARY",
	.summary = "List the places where a binary can be traced",
	.example = "fluoro sleds ./prog",
	.flags = flags,
	.run = run,
};
