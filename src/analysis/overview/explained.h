/* Chooses the notable calls that the page explains, and their typical calls. The analysis is that
 * of `fluoro slow` (analysis/slow/), which needs memory for each call. So functions are taken in
 * the order of their slowest calls for as long as a budget lasts. */
#pragma once

#include "analysis/overview/slowest_calls.h"
#include "reader/reader.h"

/* `finder` is finished. Fills `out` for collector_init. If the finder had no room for its samples,
 * this reads the traces again for them. */
bool explained_calls_pick(struct slowest_calls *finder, struct reader *reader, pick_vec *out,
			  struct error *err);
