/* The formats that `convert` writes. Each reads the input's log to its end. */
#pragma once

#include "compat/xray/tool/input.h"
#include "compat/xray/tool/output.h"

bool convert_to_raw(struct input *input, bool symbolize, struct output *output, struct error *err);
bool convert_to_yaml(struct input *input, bool symbolize, struct output *output, struct error *err);
bool convert_to_trace_event(struct input *input, bool symbolize, struct output *output,
			    struct error *err);

/* Whether the log was read without a failure. */
static inline bool convert_finished(const struct trace *trace, struct error *err)
{
	*err = trace->failure;
	return !err->kind;
}
