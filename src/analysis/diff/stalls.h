/* Allowances for time that a busy machine stretches. A stall is time in which a thread could have
 * run, but was kept from it. CPU time has none. Blocked time has those of the threads that were
 * waited for, and of waking up. Elapsed time in a trace without states has them all, and there they
 * can only be guessed at. */
#pragma once

#include "analysis/diff/noise.h"

/* A busy scheduler stalls a thread at most about once in this time. */
#define TIME_SLICE_NS 1e6

/* The share of calls of that mean length that cannot have stalled. */
double stalls_share_spared(double mean_ns);
/* For runs without states: counts the function's time towards `working` and `stalled`. */
void stalls_guess(struct conditions *conditions, const struct function_pair *pair);

bool stalls_were_common(const struct conditions *conditions);

/* A further factor by which the steady time can grow on the side `slow`, and a further time. */
double stalls_noise(const struct conditions *conditions, const struct function_pair *pair,
		    enum side slow);
double stalls_slack(const struct function_pair *pair, enum side slow);
/* The time by which the slowest calls can grow. */
double stalls_tail_slack(const struct conditions *conditions, const struct function_pair *pair,
			 enum side slow);
/* Whether `growth` can be put down to waiting for other threads, or to polling them. */
bool stalls_explain(const struct conditions *conditions, const struct function_pair *pair,
		    enum side slow, double growth, bool by_more_calls);
