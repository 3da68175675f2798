/* Detours can be written, and the last of them undone, only while every thread stands where that
 * cannot hurt it: not among instructions that are about to be replaced, and not in a stub or at a
 * relay of an earlier recording. A thread that stands elsewhere is let run for a moment. */
#pragma once

#include "record/attach/ptrace_session.h"

/* The threads are stopped before and after. False if some could not be brought to such a point. */
bool safe_points_reach(struct ptrace_session *session, struct ptracer *tracer, bool starts);
