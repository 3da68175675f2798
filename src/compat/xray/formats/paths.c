#include "compat/xray/formats/paths.h"

/* Numbered like `xray_path.parent`: 0 is above all roots. */
struct branch {
	uint32_t first_child, next_sibling;
	uint32_t node; /* the sink's */
	uint64_t callees;
};

static void end_calls(struct sink *sink, const struct xray_path *path, const struct branch *branch,
		      bool outermost)
{
	/* Time is also spent under a call that never returned, and so was not counted. */
	uint64_t count = MAX(path->calls, 1);
	uint64_t total = MAX(path->time, branch->callees), self = total - branch->callees;
	struct call call = {
		.function = path->function,
		.thread = path->thread,
		.node = branch->node,
		.flags = (outermost ? CALL_OUTERMOST : 0) | (path->calls ? 0 : CALL_INHERITED),
	};
	uint64_t duration = total / count, longer = total % count;
	uint64_t own = self / count, longer_own = self % count;
	for (uint64_t i = 0; i < count; i++) {
		call.duration = duration + (i < longer);
		call.self = own + (i < longer_own);
		sink->end(sink, &call);
	}
}

void xray_paths_replay(const struct xray_log *log, struct sink *sink)
{
	const struct xray_path *paths = log->paths.items;
	if (!log->paths.count)
		return;
	struct branch *branches = xcalloc(log->paths.count + 1, sizeof *branches);
	uint32_t *open = xcalloc(log->trace.catalog->functions.count, sizeof *open);
	for (uint32_t at = (uint32_t)log->paths.count; at; at--) {
		struct branch *parent = &branches[paths[at - 1].parent];
		branches[at].next_sibling = parent->first_child;
		parent->first_child = at;
		parent->callees += MAX(paths[at - 1].time, branches[at].callees);
	}
	for (uint32_t at = 0; at || branches[0].first_child;) {
		uint32_t child = branches[at].first_child;
		const struct xray_path *path = &paths[(child ? child : at) - 1];
		if (child) {
			branches[at].first_child = branches[child].next_sibling;
			if (sink->begin)
				branches[child].node = sink->begin(
					sink, path->thread, branches[at].node, path->function);
			open[path->function]++;
			at = child;
		} else {
			end_calls(sink, path, &branches[at], !--open[path->function]);
			at = path->parent;
		}
	}
	free(open);
	free(branches);
}
