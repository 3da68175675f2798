/* `fluoro-xray convert`: writes a log in another format, sorted by time unless told otherwise. */
#include "compat/xray/tool/convert/convert.h"

enum { FORMAT, OUTPUT, MAP, SYMBOLIZE, SORT, DEMANGLE, NO_DEMANGLE };

static const char *const formats[] = { "raw", "yaml", "trace_event", NULL };

static const struct tool_option options[] = {
	[FORMAT] = { "output-format", "f", OPTION_CHOICE, 0,
		     "A basic log, YAML, or JSON for Chrome and Perfetto", formats },
	[OUTPUT] = { OUTPUT_OPTION },
	[MAP] = { "instr_map", "m", OPTION_TEXT, 0, "The binary, or its map, for --symbolize",
		  NULL },
	[SYMBOLIZE] = { "symbolize", "y", OPTION_BOOL, 0, "Give names and not only ids", NULL },
	[SORT] = { "sort", "s", OPTION_BOOL, 1, "Sort by time, unless this is =false", NULL },
	[DEMANGLE] = { DEMANGLE_OPTION },
	[NO_DEMANGLE] = { NO_DEMANGLE_OPTION },
	{ 0 },
};

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	static __typeof__(convert_to_raw) *const writers[] = { convert_to_raw, convert_to_yaml,
							       convert_to_trace_event };
	const struct option_value *values = args->values;
	const char *path = args->files.items[0];
	if (!input_open_map(input, values[MAP].text, err) ||
	    !output_file_open(values[OUTPUT].text, args, output, err))
		return false;
	input->demangle = options_demangle(&values[DEMANGLE], &values[NO_DEMANGLE]);
	if (!input_open(input, path, err) ||
	    (values[SORT].number && !xray_log_sort(input->log, err)) ||
	    !writers[values[FORMAT].number](input, values[SYMBOLIZE].number, output, err))
		return fail_because(err, "Failed loading input file '%s'.", path);
	input_print_warnings(input);
	return true;
}

const struct subcommand convert_command = {
	"convert", "LOG", "Write a log in another format", 1, 1, options, run,
};
