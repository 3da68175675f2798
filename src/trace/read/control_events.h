/* Reads the control events of a trace: what the recorder did to the recording and when, such as
 * pausing a process, dropping a function or saving a window. They are collected during the scan,
 * and applied once the clock and the names are known. */
#pragma once

#include "format/control.h"
#include "trace/clock.h"
#include "trace/read/names.h"

typedef VEC(struct control_event) control_vec;

/* False if the payload is malformed; what came before the fault is kept. */
bool control_events_add(control_vec *events, const byte_vec *payload);
/* Fills in the trace's toggles, windows and options. `processes` maps the file's process numbers to
 * indexes plus 1. */
void control_events_apply(const control_vec *events, const struct map *processes,
			  const struct trace_clock *clock, struct name_table *names,
			  struct trace *trace);
