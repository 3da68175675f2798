/* Rules for XRay's logs, where only the function id ties an exit to its entry. */
#pragma once

#include "calls/calls.h"

/* How an exit finds its entry. XRay's policies go by function id, take a tail call for an exit,
 * and drop the calls that are still open at the end. */
enum xray_policy {
	POLICY_XRAY_STRICT, /* an exit must be that of the innermost call */
	POLICY_XRAY_UNWIND, /* an exit also ends the calls inside its own */
	POLICY_XRAY_RESET,  /* the same, and an exit with no entry ends every open call */
};

struct xray_replay {
	struct replay base;
	enum xray_policy policy;
	/* Optional: an exit has no entry. Returns whether to go on. */
	bool (*mismatch)(struct xray_replay *replay, const struct engine *engine, uint32_t thread,
			 const struct event *exit);
	bool needs_order; /* stop if a thread's time runs backward */
};

/* Replays a log as llvm-xray would. */
bool xray_replay(struct trace *trace, struct sink *sink, struct xray_replay *replay,
		 struct error *err);
/* calls_replay for a trace of any format: with Fluoro's meanings, as far as ids can give them. */
bool xray_replay_any(struct trace *trace, struct sink *sink, struct replay *replay,
		     struct error *err);

/* For `mismatch`: whether a thread has had events, and how many of its calls are open. */
bool calls_depth(const struct engine *engine, uint32_t thread, uint32_t *depth);
/* The function of one of those; the outermost is at level 1. */
uint32_t calls_function_at(const struct engine *engine, uint32_t thread, uint32_t level);
