#include "calls/hold_ups.h"

enum { TOLERATED_PART = 10 }; /* a duration that may be a tenth too long is still of use */

static struct sink *inner_of(struct sink *sink)
{
	return ((struct hold_up_marker *)sink)->inner;
}

static uint32_t begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	return inner_of(sink)->begin(inner_of(sink), thread, parent, function);
}

static void started(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		    uint64_t time)
{
	inner_of(sink)->started(inner_of(sink), thread, stack, node, time);
}

static void take_mark(struct sink *sink, const struct mark *mark)
{
	inner_of(sink)->mark(inner_of(sink), mark);
}

static __attribute__((noinline)) void end_long_call(struct sink *sink, struct call call)
{
	const struct trace *trace = ((struct hold_up_marker *)sink)->trace;
	struct time_window span = { call.end - call.duration, call.end };
	if (catalog_resolution(trace->catalog, call.function) &&
	    trace_held_up_ns(trace, span, true) > call.duration / TOLERATED_PART)
		call.flags |= CALL_COARSE;
	inner_of(sink)->end(inner_of(sink), &call);
}

static void end(struct sink *sink, const struct call *call)
{
	if (likely(call->duration < ((struct hold_up_marker *)sink)->trace->options.resolution))
		inner_of(sink)->end(inner_of(sink), call);
	else
		end_long_call(sink, *call);
}

struct sink *hold_up_marker_init(struct hold_up_marker *marker, const struct trace *trace,
				 struct sink *inner)
{
	*marker = (struct hold_up_marker){ *inner, inner, trace };
	marker->sink.begin = inner->begin ? begin : NULL;
	marker->sink.started = inner->started ? started : NULL;
	marker->sink.end = end;
	marker->sink.mark = inner->mark ? take_mark : NULL;
	return trace->hold_ups.count ? &marker->sink : inner;
}
