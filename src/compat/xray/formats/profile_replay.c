/* Feeds a sink from an XRay profile, which has only the number and total time of the calls on each
 * path. It walks the paths as a tree, and spreads each one's time evenly over its calls. */
#include "compat/xray/formats/rules.h"

/* Indexed like `xray_path.parent`, so number 0 is the parent of all roots. */
struct path_links {
	uint32_t first_child, next_sibling;
	uint32_t node; /* the sink's */
	uint64_t callees;
};

static void end_calls(struct sink *sink, const struct xray_path *path,
		      const struct path_links *links, bool outermost)
{
	/* A call that never returned was not counted, but its callees still took time. */
	uint64_t count = MAX(path->calls, 1);
	uint64_t total = MAX(path->time, links->callees), self = total - links->callees;
	struct call call = {
		.function = path->function,
		.thread = path->thread,
		.node = links->node,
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

void xray_profile_replay(const struct xray_log *log, struct sink *sink)
{
	const struct xray_path *paths = log->paths.items;
	if (!log->paths.count)
		return;
	struct path_links *all_links = xcalloc(log->paths.count + 1, sizeof *all_links);
	uint32_t *open = xcalloc(log->trace.catalog->functions.count, sizeof *open);
	for (uint32_t at = (uint32_t)log->paths.count; at; at--) {
		struct path_links *parent = &all_links[paths[at - 1].parent];
		all_links[at].next_sibling = parent->first_child;
		parent->first_child = at;
		parent->callees += MAX(paths[at - 1].time, all_links[at].callees);
	}
	for (uint32_t at = 0; at || all_links[0].first_child;) {
		uint32_t child = all_links[at].first_child;
		const struct xray_path *path = &paths[(child ? child : at) - 1];
		if (child) {
			all_links[at].first_child = all_links[child].next_sibling;
			if (sink->begin)
				all_links[child].node = sink->begin(
					sink, path->thread, all_links[at].node, path->function);
			open[path->function]++;
			at = child;
		} else {
			end_calls(sink, path, &all_links[at], !--open[path->function]);
			at = path->parent;
		}
	}
	free(open);
	free(all_links);
}
