/* `fluoro sleds`: lists a binary's sleds, each with its true kind and the kind in the sled map. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/command.h"
#include "sites/compiler_bugs.h"

enum { FLAG_FORMAT };

static const flag_table flags = {
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print them (default: text)" },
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
			name = symbols_name(symbols, sled->function);
			name = name ? name
				    : xasprintf("%s+0x%" PRIx64, lbasename(binary->path),
						sled->function);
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

static bool run(struct args *args, struct error *err)
{
	struct sled_map map;
	if (args->count != 1)
		return fail(err, ERROR_USAGE, "sleds takes one program, library or object file");
	if (!sled_map_open(args->operands[0], &map, err))
		return false;
	bool has_sleds = map.sleds.count || fail(err, ERROR_OS, "%s has no sleds; %s",
						 map.binary.path, sleds_how_to_build(&map.binary));
	if (has_sleds)
		print_sleds(&map, args_choice(args, FLAG_FORMAT));
	sled_map_close(&map);
	return has_sleds;
}

const struct command sleds_command = {
	.name = "sleds",
	.operands = "BINARY",
	.summary = "List the places where a binary can be traced",
	.example = "fluoro sleds ./prog",
	.flags = flags,
	.run = run,
};
