/* Feeds a sink from a profile, which has only the number and total time of each path's calls. */
#pragma once

#include "calls/calls.h"
#include "compat/xray/formats/log.h"

/* Each path's time is spread evenly over its calls. */
void xray_paths_replay(const struct xray_log *log, struct sink *sink);
