/* Explains each slow call that the collector kept (collect.h), by comparing it with the mean of its
 * function's typical calls. Each function that took more time than usual gets a blame, and one
 * function is named as the cause. If the trace says what the thread was doing, the cause is sought
 * in the state that has most of the extra time. */
#pragma once

#include "analysis/slow/collect.h"

/* Why a function took more time than in a typical call. */
enum reason {
	REASON_LONGER,
	REASON_MORE_OFTEN,
	REASON_BOTH,
	REASON_NEW,     /* no typical call calls it */
	REASON_UNKNOWN, /* there is no typical call */
};

struct blame {
	uint32_t function;
	enum reason reason;
	uint64_t extra, time, typical_time, uncertain;
	uint64_t calls;
	double typical_calls;
	enum run_state state; /* that has most of `extra` */
};

struct explanation {
	const struct collected_call *collected;
	bool compared;           /* false for the only call of a function */
	uint64_t typical, extra; /* the typical calls' mean, and this call's time beyond it */
	bool has_states;
	struct state_times times, extras;
	enum run_state state; /* that has most of the extra time; running if that is not known */
	VEC(struct blame) blames; /* by self time, largest first */
	/* The innermost function that holds most of the extra time, with that of its callees. If no
	 * callee does, it is the call's own function, with its self time. */
	struct blame cause;
	uint32_t worker;    /* the cause of the extra running time, also if `state` is another */
	bool too_coarse;    /* it is spread for all that --resolution lets one tell */
	bool spread;        /* no one function holds most of the extra time */
	VEC(uint32_t) path; /* the functions from the call down to the cause */
};

typedef VEC(struct explanation) explanation_vec;

/* Slowest first. The explanations point into `collector`. */
explanation_vec explanations_make(const struct collector *collector, const struct reader *reader);
/* For a call that was blocked: the longest wait of the function that waited more than usual. */
const struct call_wait *explanation_main_wait(const struct explanation *explanation);
void explanations_free(explanation_vec *explanations);
