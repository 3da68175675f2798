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
	VEC(uint32_t) path; /* from the call down to the cause, if trees were kept */
};

typedef VEC(struct explanation) explanation_vec;

/* Which kind of answer an explanation gives. */
enum verdict {
	VERDICT_TYPICAL,    /* the call has no extra time */
	VERDICT_FUNCTION,   /* `cause` ran for it */
	VERDICT_STATE,      /* it was spent in `state`, and not running */
	VERDICT_SPREAD,     /* no one function has half of it */
	VERDICT_LEFT_RING,  /* too much of the call is missing */
	VERDICT_TOO_COARSE, /* for the resolution */
	VERDICT_UNASSIGNED, /* it follows a call whose end was not seen */
};

/* Slowest first. The explanations point into `collector`. */
explanation_vec explanations_make(const struct collector *collector, const struct reader *reader);
/* Completes the waits of the slow calls. That can take another pass over part of the traces. */
bool explanations_find_holders(struct collector *collector, const struct reader *reader,
			       struct error *err);
enum verdict explanation_verdict(const struct explanation *explanation,
				 const struct catalog *catalog);
/* Whether a state other than the explanation's has enough of the extra time to be named too. */
bool explanation_has_second_cause(const struct explanation *explanation, enum run_state state);
/* For a call that was blocked: the longest wait of the function that waited more than usual. */
const struct call_wait *explanation_main_wait(const struct explanation *explanation);
void explanations_free(explanation_vec *explanations);
