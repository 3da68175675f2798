/* `fluoro-xray extract`: prints a binary's instrumentation map as YAML. */
#include <inttypes.h>

#include "compat/xray/tool/input.h"
#include "compat/xray/tool/output_file.h"
#include "compat/xray/tool/yaml_text.h"

enum { OUTPUT, SYMBOLIZE, DEMANGLE, NO_DEMANGLE };

static const struct tool_option options[] = {
	[OUTPUT] = { OUTPUT_OPTION },
	[SYMBOLIZE] = { "symbolize", "s", OPTION_BOOL, 0, "Fill in the functions' names", NULL },
	[DEMANGLE] = { DEMANGLE_OPTION },
	[NO_DEMANGLE] = { NO_DEMANGLE_OPTION },
	{ 0 },
};

static char *describe_name(const struct xray_map *map, int32_t id,
			   const struct option_value *values)
{
	if (!values[SYMBOLIZE].number)
		return xstrdup("''");
	char *name = input_symbol_name(xray_map_function(map, id),
				       options_demangle(&values[DEMANGLE], &values[NO_DEMANGLE]));
	char *text = yaml_text(name, strlen(name));
	free(name);
	return text;
}

static void print_map(FILE *out, const struct xray_map *map, const struct option_value *values)
{
	char *name = NULL;
	fputs(map->sleds.count ? "---\n" : "---\n[]\n", out);
	vec_each (entry, &map->sleds) {
		const struct sled *sled = &entry->sled;
		if (!name || entry->id != entry[-1].id) {
			free(name);
			name = describe_name(map, entry->id, values);
		}
		fprintf(out,
			"- { id: %d, address: 0x%" PRIX64 ", function: 0x%" PRIX64
			", kind: %s, always-instrument: %s, function-name: %s",
			entry->id, sled->address, sled->function, xray_sled_kinds[sled->kind],
			sled->always ? "true" : "false", name);
		if (sled->version)
			fprintf(out, ", version: %u", sled->version);
		fputs(" }\n", out);
	}
	fputs("...\n", out);
	free(name);
}

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	const char *path = args->files.items[0];
	if (!xray_map_open(path, &input->map, err))
		return fail_because(err, "Cannot extract instrumentation map from '%s'.", path);
	if (!output_file_open(args->values[OUTPUT].text, args, output, err))
		return false;
	print_map(output->file, &input->map, args->values);
	return true;
}

const struct subcommand extract_command = {
	"extract", "BINARY", "List the sleds of a binary, in YAML", 1, 1, options, run,
};
