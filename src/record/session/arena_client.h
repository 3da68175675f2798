/* The arena as another command sees it: finds the recording that a process takes part in, and sends
 * its recorder a request. `fluoro snapshot` is such a client, as is the runtime. */
#pragma once

#include "format/arena.h"
#include "record/session/proc.h"

/* Whether it maps the start of a System V segment with no key, whose id is then its `inode`. */
bool client_is_segment(const struct mapping *mapping);
/* The arena that these mappings hold, attached, if its recorder is still at work; or NULL. */
struct arena *client_find_arena(const mapping_vec *mappings);
/* Has the recorder of that process, or the one that it is, write what it holds. Returns the trace's
 * path for the caller to free, or NULL. */
char *client_snapshot(pid_t pid, struct error *err);
