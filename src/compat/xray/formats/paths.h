/* Feeds a sink from a profile, which has only the number and total time of each path's calls. */
#pragma once

#include "calls/calls.h"

/* Each path's time is spread evenly over its calls. */
void xray_paths_replay(const struct trace *trace, struct sink *sink);
