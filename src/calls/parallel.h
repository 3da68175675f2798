/* Replays a large trace on several cores. The trace is split into parts, each with an engine and a
 * twin of the sink, and the twins' sums are added up at the end.
 *
 * A part can begin at a checkpoint in the middle of a thread. The calls that are open there have
 * CALL_SPLIT: they reach no twin, and are put together afterwards from their pieces in all parts.
 * If anything turns up that a part cannot know by itself, such as a coroutine, the attempt is given
 * up. So the result is always that of reading on one core. */
#pragma once

#include "calls/calls.h"

/* Set to a number to read on that many threads, however small the trace is. */
#define READ_THREADS_VARIABLE "FLUORO_READ_THREADS"

/* Like calls_replay. False if that is still to be done; the sink has then been given nothing. */
bool calls_replay_in_parallel(struct trace *trace, struct sink *sink, struct replay *replay);
