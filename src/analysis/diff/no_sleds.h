/* Finds the functions that were in a run's program but left no calls, because they had no sled or
 * were inlined. A trace names only the functions that ran, so the evidence is its samples, and its
 * binaries if they are still at hand. */
#pragma once

#include "analysis/diff/run_profile.h"

/* Adds the hash of each one's name to `names`. */
void no_sleds_find(struct run_profile *run, struct map *names);
bool no_sleds_has(const struct map *names, const char *name);
