/* Reads the traces that a command was given into one sink, and keeps what they said of themselves.
 */
#pragma once

#include "calls/calls.h"
#include "cli/choice.h"
#include "object/enrich.h"

/* For the flags of every command that reads traces. input_read finds it by its letter. */
#define INPUT_BINARY_FLAG                                                                          \
	{                                                                                          \
		"binary", 'm', "BINARY", "The program that wrote an XRay log, for its names"       \
	}

#define INPUT_FLAGS CHOICE_FLAGS, INPUT_BINARY_FLAG

struct input_namer;

struct input_trace {
	struct trace *trace;
	struct replay replay;
	uint32_t first_thread; /* threads are numbered across all traces */
};

struct input {
	struct catalog catalog;
	VEC(struct input_trace) traces;
	struct input_namer *namer; /* NULL without a binary */
	bool quiet;                /* set by the user: print no warnings, as for a second pass */
	string_vec warnings;
	uint64_t events, dropped;
	uint32_t thread_count; /* so far: a sink that reads it sees the current trace's first */
	struct choice choice;
	struct enricher enricher;
	size_t completed; /* functions that input_complete_names has seen */
};

/* Prints the warnings too. `input` starts zeroed, and is freed whatever the result. */
bool input_read(const struct args *args, struct sink *sink, struct input *input, struct error *err);
/* For a sink that uses the names or locations of functions while the trace is still being read. */
void input_complete_names(struct input *input);
const struct trace_thread *input_thread(const struct input *input, uint32_t number,
					const struct trace_process **process);
void input_free(struct input *input);

/* The members "events", "dropped_events" and "warnings" of a JSON object. */
void input_print_json(const struct input *input);
