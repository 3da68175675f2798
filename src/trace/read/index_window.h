/* Cuts the index of a trace down to what is needed for the calls between two times. The scan does
 * so whenever its lists have doubled, so a window of a long recording takes little memory. */
#pragma once

#include "trace/read/control_events.h"
#include "trace/read/index.h"

struct entry_range {
	const struct index_entry *first, *end;
};

/* `entries` are one thread's, in order. Returns those from its last checkpoint before the window.
 * The first one after the window is kept too, because it shows whether the open calls go on that
 * far. */
struct entry_range index_window_of_thread(const struct trace_clock *clock,
					  struct entry_range entries, struct time_window window);
/* Drops the other entries, and the threads that have none left. The rest are numbered anew. */
void index_window_cut(struct trace_index *index, struct trace *trace, struct time_window window);
/* Keeps the options, the events in the window, and the last ones before it that still apply. */
void index_window_cut_control(const struct trace_clock *clock, control_vec *events,
			      struct time_window window);
