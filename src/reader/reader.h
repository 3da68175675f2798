/* Reads one or more traces into a sink. The reader opens each file, replays the part that passes
 * the read filter, and completes the names of functions from binaries on this machine. Functions
 * and threads are numbered across all the traces, which stay open afterwards so that their
 * processes and threads can be looked up. It prints nothing: errors and warnings are returned. */
#pragma once

#include "object/enrich.h"
#include "reader/filter.h"
#include "reader/foreign.h"

struct reader_options {
	char *const *paths;
	size_t path_count;
	struct read_filter filter;
	const struct foreign_format *foreign; /* NULL to read only Fluoro's own traces */
	/* For names. A foreign trace takes only the last, as the program that wrote it. */
	VEC(const char *) binaries;
	/* The sink needs single calls, in the order of time across threads. That is slower. */
	bool in_order;
	/* Optional: called now and then, and with NULL after each trace. */
	void (*progress)(const struct trace *trace);
};

struct reader_trace {
	struct trace *trace;
	struct replay replay;
	uint32_t first_thread; /* the reader's number for the trace's thread 0 */
};

/* Starts as all zeros, but for the options. */
struct reader {
	struct reader_options options;
	struct catalog catalog;
	string_vec warnings; /* of the first pass, once that has succeeded */
	unsigned passes;     /* that have succeeded */

	/* About the latest pass. */
	VEC(struct reader_trace) traces;
	uint64_t events, dropped;
	double probe_ns;         /* what recording those events cost the program */
	uint32_t thread_count;   /* during a pass, this is the current trace's `first_thread` */
	uint32_t chosen_threads; /* those that pass the filter */

	struct foreign_names *names; /* NULL without a binary and a foreign trace */
	struct enricher enricher;
	size_t completed; /* functions that reader_complete_locations has seen */
};

/* Makes a pass over all the traces. In further passes, functions keep their numbers. */
bool reader_read(struct reader *reader, struct sink *sink, struct error *err);
/* Closes the traces and empties the catalog. The next pass then meets exactly the calls of the
 * first: its filter does not see the names that were completed at the end of that one. */
void reader_start_over(struct reader *reader);
/* For a sink that uses the locations of functions while a trace is still being read. */
void reader_complete_locations(struct reader *reader);
/* Opens a binary that the user has named, as a source of names. */
bool reader_give_binary(struct enricher *enricher, const char *path, struct error *err);
/* Frees the options too. */
void reader_free(struct reader *reader);

struct thread_origin {
	const struct trace *trace;
	const struct trace_process *process;
	const struct trace_thread *thread;
};

/* Finds a thread by its number across all traces. */
struct thread_origin reader_thread(const struct reader *reader, uint32_t number);
/* Whether the file begins as Fluoro's traces do, or as the foreign format's. */
bool reader_recognises(const struct foreign_format *foreign, const char *path);
