/* `fluoro-xray account`: a table of each function's number of calls and latency percentiles. */
#include <inttypes.h>

#include "base/escape.h"
#include "compat/xray/tool/durations.h"
#include "compat/xray/tool/input.h"
#include "compat/xray/tool/output_file.h"

enum { FORMAT, OUTPUT, MAP, SORT, ORDER, TOP, KEEP_GOING, DEDUCE, RECURSIVE_ONLY };
enum { SORT_BY_ID = STATISTIC_NONE, SORT_BY_NAME = STATISTIC_LIMIT };

static const char *const formats[] = { "text", "csv", NULL };
static const char *const orders[] = { "asc", "dsc", NULL };
static const char *const sort_keys[] = { "funcid", "count", "min", "med",  "90p",
					 "99p",    "max",   "sum", "func", NULL };

static const struct tool_option options[] = {
	[FORMAT] = { "format", "f", OPTION_CHOICE, 0, "How to print it", formats },
	[OUTPUT] = { OUTPUT_OPTION },
	[MAP] = { MAP_OPTION },
	[SORT] = { "sort", "s", OPTION_CHOICE, 0, "The column to sort by", sort_keys },
	[ORDER] = { "sortorder", "r", OPTION_CHOICE, 0, "Ascending or descending", orders },
	[TOP] = { "top", "p", OPTION_INTEGER, -1, "Only the first N rows", NULL },
	[KEEP_GOING] = { KEEP_GOING_OPTION },
	[DEDUCE] = { DEDUCE_OPTION },
	[RECURSIVE_ONLY] = { "recursive-calls-only", NULL, OPTION_BOOL, 0,
			     "Count only calls that are part of a recursion", NULL },
	{ 0 },
};

struct account {
	struct sink sink;
	struct xray_replay replay;
	struct tool_input *input;
	const struct option_value *values;
	struct durations durations;
	struct map recursing; /* the pairs of thread and function that are in a recursion */
	double *columns[STATISTIC_LIMIT];
	VEC(uint32_t) rows; /* functions */
};

static void count_call(struct sink *sink, const struct call *call)
{
	durations_add(&((struct account *)sink)->durations, call->function, call_ticks(call));
}

static void count_if_recursive(struct sink *sink, const struct call *call)
{
	struct map *recursing = &((struct account *)sink)->recursing;
	uint64_t key = map_pair(call->thread, call->function);
	if (!(call->flags & CALL_OUTERMOST))
		map_put(recursing, key, true);
	else if (!map_take(recursing, key))
		return;
	count_call(sink, call);
}

static bool report_mismatch(struct sink *sink, const struct engine *engine, uint32_t thread,
			    struct xray_record exit)
{
	struct account *account = (struct account *)sink;
	const struct trace *trace = &account->input->log->trace;
	if (input_may_report(account->input)) {
		fprintf(stderr,
			"Error processing record: {type: %u; cpu: %u; record-type: %s; "
			"function-id: %d; tsc: %" PRIu64 "; thread-id: %u; process-id: %u}}\n",
			exit.fields.type, exit.fields.cpu,
			exit.kind == EVENT_EXIT ? "exit" : "tail-exit", exit.fields.id, exit.time,
			trace->threads.items[thread].tid, trace_pid_of(trace, thread));
		input_print_stacks(account->input, engine, true);
	}
	return account->values[KEEP_GOING].number;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	struct account *account = context;
	struct tool_input *input = account->input;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int key = account->values[SORT].number;
	int by_id = COMPARE(input_id(input, a), input_id(input, b)), order = by_id;
	if (key == SORT_BY_NAME)
		order = strcmp(input_name(input, a), input_name(input, b));
	else if (key != SORT_BY_ID)
		order = COMPARE(account->columns[key][a], account->columns[key][b]);
	return !order ? by_id : account->values[ORDER].number ? -order : order;
}

static bool measure(struct account *account, struct error *err)
{
	size_t count = account->durations.series.count;
	for (enum statistic i = STATISTIC_COUNT; i < STATISTIC_LIMIT; i++) {
		account->columns[i] = durations_measure(&account->durations, count, i,
							account->input->log->header.frequency, err);
		if (!account->columns[i])
			return false;
	}
	for (uint32_t function = 0; function < count; function++)
		if (account->durations.series.items[function].count)
			vec_push(&account->rows, function);
	if (account->rows.count)
		qsort_r(account->rows.items, account->rows.count, sizeof(uint32_t), compare_rows,
			account);
	return true;
}

static char *describe_location(const struct tool_input *input, uint32_t function)
{
	const struct xray_function *entry = input_map_entry(input, function);
	const struct function *recorded = &input->catalog.functions.items[function];
	if (entry)
		return xasprintf("%s:%u:%u", entry->file ? entry->file : "<invalid>", entry->line,
				 entry->column);
	return *recorded->file ? xasprintf("%s:%u:0", lbasename(recorded->file), recorded->line)
			       : xstrdup("(unknown)");
}

/* Quotes every text, as XRay does. Text that a spreadsheet would run as a formula gets a leading
 * apostrophe, except for a name such as @(1f0). */
static void print_csv_text(FILE *out, const char *text)
{
	char *plain = escape_plain(text, "");
	bool is_address = !strncmp(plain, "@(", 2) &&
			  !strcmp(plain + 2 + strspn(plain + 2, "0123456789abcdef"), ")");
	fputs(*plain && strchr("=+-@", *plain) && !is_address ? ",\"'" : ",\"", out);
	for (const char *at = plain; *at; putc(*at++, out))
		if (*at == '"')
			putc('"', out);
	putc('"', out);
	free(plain);
}

static void print_row(FILE *out, struct account *account, uint32_t function)
{
	char *location = describe_location(account->input, function);
	const char *name = input_name(account->input, function);
	int32_t id = input_id(account->input, function);
	uint64_t count = account->durations.series.items[function].count;
	double times[STATISTIC_LIMIT - STATISTIC_MIN];
	for (size_t i = 0; i < COUNT_OF(times); i++)
		times[i] = account->columns[STATISTIC_MIN + i][function];
	if (account->values[FORMAT].number) {
		fprintf(out, "%d,%" PRIu64 ",%e,%e,%e,%e,%e,%e", id, count, times[0], times[1],
			times[2], times[3], times[4], times[5]);
		print_csv_text(out, location);
		print_csv_text(out, name);
	} else {
		fprintf(out, "%9d %10" PRIu64 " [%9.6f, %9.6f, %9.6f, %9.6f, %9.6f] %9.6f  ", id,
			count, times[0], times[1], times[2], times[3], times[4], times[5]);
		escape_print(out, location);
		fputs(": ", out);
		escape_print(out, name);
	}
	putc('\n', out);
	free(location);
}

static void print_table(FILE *out, struct account *account)
{
	if (account->values[FORMAT].number)
		fputs("funcid,count,min,median,90%ile,99%ile,max,sum,debug,function\n", out);
	else
		fprintf(out,
			"Functions with latencies: %zu\n%9s %10s [%9s, %9s, %9s, %9s, %9s] %9s  "
			"%-12s\n",
			account->rows.count, "funcid", "count", "min", "med", "90p", "99p", "max",
			"sum", "function");
	if (account->values[TOP].number > 0)
		account->rows.count = MIN(account->rows.count, (size_t)account->values[TOP].number);
	vec_each (function, &account->rows) {
		struct xray_function *entry = input_map_entry(account->input, *function);
		if (entry)
			entry->wants_line = true;
	}
	xray_map_find_lines(&account->input->map);
	vec_each (function, &account->rows)
		print_row(out, account, *function);
}

static bool read_log(struct account *account, const char *path, struct error *err)
{
	struct tool_input *input = account->input;
	if (!input_open(input, path, err) ||
	    !xray_replay(&input->log->trace, &account->sink, &account->replay, err))
		return fail_because(err, "Failed loading input file '%s'", path);
	input_print_warnings(input);
	return !account->replay.base.stopped ||
	       fail(err, ERROR_CORRUPT, "Failed accounting function calls in file '%s'.", path);
}

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	const struct option_value *values = args->values;
	struct account account = {
		.sink.end = values[RECURSIVE_ONLY].number ? count_if_recursive : count_call,
		.replay.policy = values[DEDUCE].number ? XRAY_POLICY_UNWIND : XRAY_POLICY_STRICT,
		.replay.mismatch = report_mismatch,
		.input = input,
		.values = values,
		.durations.wants_percentiles = true,
	};
	bool done = input_open_map(input, values[MAP].text, err) &&
		    output_file_open(values[OUTPUT].text, args, output, err) &&
		    read_log(&account, args->files.items[0], err) && measure(&account, err);
	if (done)
		print_table(output->file, &account);
	for (size_t i = 0; i < STATISTIC_LIMIT; i++)
		free(account.columns[i]);
	vec_free(&account.rows);
	map_free(&account.recursing);
	durations_free(&account.durations);
	return done;
}

const struct subcommand account_command = {
	"account", "LOG", "Show the latency of each function", 1, 1, options, run,
};
