/* Another process's view of an arena: finds the recording that a pid takes part in. */
#pragma once

#include "format/arena.h"
#include "record/session/proc.h"

/* The arena that these mappings hold, attached, if its recorder is still at work; or NULL. */
struct arena *guest_find_arena(const mapping_vec *mappings);
/* Has the recorder of that process, or the one that it is, write what it holds. Returns the trace's
 * path for the caller to free, or NULL. */
char *guest_snapshot(pid_t pid, struct error *err);
