/* The overhead controller keeps the cost of tracing within --overhead. It counts each function's
 * calls as they pass through the pipeline, has the patch policy drop the short and frequent ones
 * when they cost too much, and now and then turns them all on for a trial. A trial shows which
 * have become cheap, and gives readers a sample of whole call trees. */
#pragma once

#include "record/policy/patch_policy.h"
#include "record/session/processes.h"

struct call_rate {
	uint32_t calls, timed;
	uint32_t stream; /* of its last entry, until that call ends */
	uint64_t entered, ticks;
};

struct overhead_controller {
	/* The caller sets these. */
	double budget;      /* a share, such as 0.05 */
	double share_taken; /* of the budget, by context switches and samples */
	double event_ns, ticks_per_ns;
	struct patch_policy *policy;
	const struct processes *processes;

	/* Since the spending last began to exceed the allowance: */
	VEC(struct call_rate) rates; /* by function id */
	VEC(uint32_t) called;
	struct map stream_events;
	uint64_t events, busiest;
	double spent, allowed;
	uint64_t value_notes; /* of those events, the ones that --args added */
	double reading;       /* of what was spent, the part that --args took to follow pointers */

	uint64_t new_events;
	uint32_t patch_us;
	uint64_t capture_ticks;
	bool pinned_overspend; /* the functions of --args have cost more than the budget by
				  themselves */
	double credit;         /* nanoseconds that may yet be spent */
	uint64_t last_ns, round_began_ns;
	uint64_t cpu_ns, cpu_sampled_ns;
	double busy_cores;
	double busy_ns; /* the CPU time so far that the budget is a share of */

	VEC(uint32_t) dropped;
	byte_vec was_dropped;              /* by function id */
	uint64_t trial_ns, trial_interval; /* the next trial begins no sooner */
	double trial_debt;  /* what patching has cost and the trials' share has yet to pay for */
	double stubs_share; /* of the allowance: what the dropped functions' stubs still cost */
};

void overhead_count(struct overhead_controller *controller, const struct slot_run *run);
/* After each round of counting. */
void overhead_decide(struct overhead_controller *controller, uint64_t now_ns);
void overhead_free(struct overhead_controller *controller);
