/* Basic, FDR and YAML logs and profiles, sorted and not, under every policy of the engine. */
#include "compat/xray/formats/open.h"

#include "compat/xray/formats/rules.h"
#include "fuzz.h"

enum { PROFILE_EVENT_LIMIT = 1 << 16 };

struct checker {
	struct sink sink;
	const struct catalog *catalog;
	uint64_t open;
};

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct checker *checker = (struct checker *)sink;
	(void)thread, (void)parent;
	if (function >= checker->catalog->functions.count)
		abort();
	checker->open++;
	return function + 1;
}

static void end_call(struct sink *sink, const struct call *call)
{
	if (call->node != call->function + 1)
		abort();
	((struct checker *)sink)->open--;
}

static void replay_by_fluoro_rules(const char *path)
{
	struct catalog catalog = { 0 };
	struct checker checker = { { .begin = begin_call, .end = end_call }, &catalog, 0 };
	struct replay replay = { 0 };
	struct error err;
	struct trace *trace = xray_open_as_trace(path, &catalog, NULL, &err);
	/* A few bytes of a profile can stand for billions of calls. */
	if (trace && trace->events_read < PROFILE_EVENT_LIMIT &&
	    xray_replay_any(trace, &checker.sink, &replay, &err) && checker.open &&
	    !trace->sums_only)
		abort();
	if (trace)
		trace_close(trace);
	vec_free(&replay.open_stacks);
	catalog_free(&catalog);
}

static void replay_by_xray_rules(const char *path, enum xray_policy policy, bool sorted)
{
	struct catalog catalog = { 0 };
	struct checker checker = { { .begin = begin_call, .end = end_call }, &catalog, 0 };
	struct xray_replay replay = { .policy = policy, .needs_order = sorted };
	struct error err;
	struct xray_log *log = xray_log_create(&catalog, NULL);
	if (xray_log_load(log, path, &err) && log->format != XRAY_FORMAT_PROFILE &&
	    (!sorted || xray_log_sort(log, &err)))
		xray_replay(&log->trace, &checker.sink, &replay, &err);
	if (replay.base.stopped)
		abort();
	trace_close(&log->trace);
	catalog_free(&catalog);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);
	replay_by_fluoro_rules(path);
	replay_by_xray_rules(path, XRAY_POLICY_STRICT + size % 3, size % 2 || size % 64 == 0);
	return 0;
}
