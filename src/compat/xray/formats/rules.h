/* The engine's rules for XRay's logs. A log has no stack pointers, so only the function id ties an
 * exit to its entry. There are two sets: xray_replay follows llvm-xray exactly, for fluoro-xray,
 * and xray_replay_any treats tail calls and open calls as Fluoro does. */
#pragma once

#include "calls/calls.h"
#include "compat/xray/formats/log.h"

/* How xray_replay matches an exit. Under each policy a tail call counts as an exit, and calls that
 * are still open at the end are dropped. */
enum xray_policy {
	XRAY_POLICY_STRICT, /* an exit must be that of the innermost call */
	XRAY_POLICY_UNWIND, /* an exit also ends the calls inside its own */
	XRAY_POLICY_RESET,  /* the same, and an exit with no entry ends every open call */
};

struct xray_replay {
	struct replay base;
	enum xray_policy policy;
	/* Optional: called for an exit with no entry. Returns whether to go on. */
	bool (*mismatch)(struct sink *sink, const struct engine *engine, uint32_t thread,
			 struct xray_record exit);
	bool needs_order; /* stop if a thread's time runs backward */
};

/* Replays a log as llvm-xray would. A profile has no records, and so gives no calls. */
bool xray_replay(struct trace *trace, struct sink *sink, struct xray_replay *replay,
		 struct error *err);
/* Like calls_replay, for a trace of any format, including a profile. */
bool xray_replay_any(struct trace *trace, struct sink *sink, struct replay *replay,
		     struct error *err);
void xray_profile_replay(const struct xray_log *log, struct sink *sink);

/* For `mismatch`: whether a thread has had events, and how many of its calls are open. */
bool xray_stack_depth(const struct engine *engine, uint32_t thread, uint32_t *depth);
/* The function of one of those; the outermost is at level 1. */
uint32_t xray_stack_function(const struct engine *engine, uint32_t thread, uint32_t level);
