/* `fluoro-xray stack`: sums the calls of one or more logs by stack; stack_tree.c prints them. */
#include "base/escape.h"
#include "compat/xray/tool/durations.h"
#include "compat/xray/tool/options.h"
#include "compat/xray/tool/stack_tree.h"

enum { MAP, KEEP_GOING, PER_THREAD, MERGE_THREADS, ALL_STACKS, FORMAT, WEIGHT };

static const char *const formats[] = { "human", "flame", NULL };
static const char *const weights[] = { "time", "count", NULL };

static const struct tool_option options[] = {
	[MAP] = { MAP_OPTION },
	[KEEP_GOING] = { "keep-going", "k", OPTION_BOOL, 0,
			 "Go on after an exit with no entry, or an unreadable file", NULL },
	[PER_THREAD] = { "per-thread-stacks", NULL, OPTION_BOOL, 0, "A report for each thread",
			 NULL },
	[MERGE_THREADS] = { "aggregate-threads", NULL, OPTION_BOOL, 0,
			    "Merge the equal stacks of all threads", NULL },
	[ALL_STACKS] = { "all-stacks", "all", OPTION_BOOL, 0,
			 "Every stack and not the top ten; needs --stack-format=flame", NULL },
	[FORMAT] = { "stack-format", NULL, OPTION_CHOICE, 0, "How to print them", formats },
	[WEIGHT] = { "aggregation-type", NULL, OPTION_CHOICE, 0, "What flame output sums",
		     weights },
	{ 0 },
};

struct stack_builder {
	struct sink sink;
	struct xray_replay replay;
	struct tool_input *input;
	const struct tool_arguments *args;
	struct stack_tree tree;
	VEC(bool) in_leaf; /* per thread: its last record was an entry */
	size_t next_file;
	struct error failure;
};

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct stack_builder *stacks = (struct stack_builder *)sink;
	struct stack_tree *tree = &stacks->tree;
	if (unlikely(!parent)) {
		parent = paths_child(&tree->paths, 0, thread);
		vec_extend(&stacks->in_leaf, (size_t)thread + 1);
	}
	uint32_t path = paths_child(&tree->paths, parent, function);
	vec_extend(&tree->nodes, (size_t)path + 1);
	stacks->in_leaf.items[thread] = true;
	return path;
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct stack_builder *stacks = (struct stack_builder *)sink;
	bool *in_leaf = &stacks->in_leaf.items[call->thread];
	struct call_totals *totals =
		&stacks->tree.nodes.items[call->node].calls[*in_leaf ? CALLS_LEAF : CALLS_INNER];
	totals->count++;
	totals->sum += call_ticks(call);
	*in_leaf = false;
}

static bool report_mismatch(struct sink *sink, const struct engine *engine, uint32_t thread,
			    struct xray_record exit)
{
	/* XRay names the record's type field here, and not its kind. */
	static const char *const types[] = { "Fn Entry", "Fn Exit", "Unknown" };
	struct stack_builder *stacks = (struct stack_builder *)sink;
	struct tool_input *input = stacks->input;
	bool keep_going = stacks->args->values[KEEP_GOING].number;
	(void)engine;
	if (!input_may_report(input))
		return keep_going;
	char *name = escape_plain(input_name(input, exit.function), "");
	char *text = xasprintf(
		"Found record {FuncId: \"%s\", ThreadId: \"%u\", RecordType: \"%s\"} "
		"with no matching function entry\n",
		name, input->log->trace.threads.items[thread].tid, types[MIN(exit.fields.type, 2)]);
	if (keep_going)
		fputs(text, stderr);
	else
		error_set(&stacks->failure, ERROR_CORRUPT, "%s", text);
	free(text);
	free(name);
	return keep_going;
}

static bool load_next_file(struct xray_log *log, void *context)
{
	struct stack_builder *stacks = context;
	const struct tool_arguments *args = stacks->args;
	if (log)
		input_print_warnings(stacks->input);
	while (stacks->next_file < args->files.count) {
		const char *path = args->files.items[stacks->next_file++];
		struct error cause;
		if (input_load(stacks->input, path, &cause))
			return true;
		if (!args->values[KEEP_GOING].number) {
			stacks->failure = cause;
			return fail_because(&stacks->failure, "Failed loading input file '%s'",
					    path);
		}
		escape_print(stderr, cause.text);
		putc('\n', stderr);
	}
	return false;
}

static bool read_logs(struct stack_builder *stacks, struct error *err)
{
	if (load_next_file(NULL, stacks)) {
		struct xray_log *log = stacks->input->log;
		log->next_file = load_next_file;
		log->context = stacks;
		if (!xray_replay(&log->trace, &stacks->sink, &stacks->replay, err))
			return fail_because(err, "Failed loading input file '%s'", log->trace.path);
	}
	*err = stacks->failure;
	return !err->kind && (stacks->tree.nodes.count ||
			      fail(err, ERROR_CORRUPT,
				   "No instrumented calls were accounted in the input file."));
}

static bool check_options(const struct option_value *values, struct error *err)
{
	const char *conflict = NULL;
	if (values[PER_THREAD].number && values[MERGE_THREADS].number)
		conflict = "Can't specify options for per thread reporting and reporting that "
			   "aggregates threads.";
	else if (values[FORMAT].number && !values[ALL_STACKS].number)
		conflict = "Can't specify a non-human format without -all-stacks.";
	else if (!values[FORMAT].number && values[ALL_STACKS].number)
		conflict = "You must specify a non-human format when reporting with -all-stacks.";
	return !conflict || fail(err, ERROR_CORRUPT, "%s", conflict);
}

static bool open_map(struct tool_input *input, const char *path, struct error *err)
{
	return !path || !*path || xray_map_open(path, &input->map, err) ||
	       fail_because(err, "Cannot open instrumentation map: %s", path);
}

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	const struct option_value *values = args->values;
	struct stack_builder stacks = {
		.sink = { .begin = begin_call, .end = end_call },
		.replay = { .policy = XRAY_POLICY_RESET, .mismatch = report_mismatch },
		.input = input,
		.args = args,
	};
	(void)output;
	paths_init(&stacks.tree.paths);
	bool done = open_map(input, values[MAP].text, err) && check_options(values, err) &&
		    read_logs(&stacks, err);
	if (done)
		stack_tree_print(
			&stacks.tree, input,
			(struct stack_style){ .per_thread = values[PER_THREAD].number,
					      .merge_threads = values[MERGE_THREADS].number,
					      .flame = values[FORMAT].number,
					      .counts = values[WEIGHT].number });
	paths_free(&stacks.tree.paths);
	vec_free(&stacks.tree.nodes);
	vec_free(&stacks.in_leaf);
	return done;
}

const struct subcommand stack_command = {
	"stack", "LOG...", "Show the stacks that take the most time", 1, SIZE_MAX, options, run,
};
