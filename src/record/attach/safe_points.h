/* Detours can be written, and the last of them undone, only while every thread stands where that
 * cannot hurt it: not among instructions that are about to be replaced, and not in a stub or at a
 * relay of an earlier recording. A thread that stands elsewhere is let run for a moment.
 *
 * One that had to be left blocked in a system call may wake at any time. A jump to itself is put
 * where it would return to, and holds it there. */
#pragma once

#include "record/attach/ptrace_session.h"

struct barrier {
	uint64_t address;
	uint8_t original[SPIN_SIZE_LIMIT];
};

typedef VEC(struct barrier) barrier_vec;

/* The threads are stopped before and after. False if some could not be brought to such a point.
 * Whatever the result, safe_points_leave must follow. */
bool safe_points_reach(struct ptrace_session *session, struct ptracer *tracer, bool starts,
		       barrier_vec *barriers);
void safe_points_leave(const struct ptracer *tracer, barrier_vec *barriers);
