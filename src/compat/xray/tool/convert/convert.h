/* The three formats that `convert` writes, each in a file of its own. Each function reads the
 * input's log to its end and writes as it goes, so memory does not grow with the log. */
#pragma once

#include "base/put.h"
#include "compat/xray/tool/input.h"
#include "compat/xray/tool/output_file.h"

bool convert_to_raw(struct tool_input *input, bool symbolize, struct output *output,
		    struct error *err);
bool convert_to_yaml(struct tool_input *input, bool symbolize, struct output *output,
		     struct error *err);
bool convert_to_trace_event(struct tool_input *input, bool symbolize, struct output *output,
			    struct error *err);

/* Whether the log was read without a failure. */
static inline bool convert_finished(const struct trace *trace, struct error *err)
{
	*err = trace->failure;
	return !err->kind;
}
