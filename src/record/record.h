/* The recorder: runs a program with the runtime loaded, or attaches to one, and writes its trace.
 * session/ holds the shared memory and the main loop, pipeline/ carries events to the file,
 * policy/ decides which functions are traced, flight/ keeps rings, and attach/ drives ptrace. */
#pragma once

#include <sys/types.h>

#include "args/expression.h"
#include "record/policy/filter.h"

enum { FINEST_RESOLUTION_NS = 10 * 1000, COARSEST_RESOLUTION_NS = 100 * 1000 * 1000 };

struct trigger {
	char *glob;
	uint64_t ns;
};

struct record_options {
	const char *output;  /* "%p" stands for the program's pid, and "-" is the standard output */
	const char *runtime; /* the path of libfluoro.so */
	char **command;
	pid_t pid; /* to attach to instead, or 0 */
	bool ignore_seccomp;
	uint64_t buffer_size; /* 0 for the default */
	/* Each of these is 0 if it is not wanted. */
	uint64_t duration_ns, min_duration_ns, resolution_ns, ring_size;
	uint64_t delay_ns, max_size;
	uint32_t max_depth, keep;
	uint32_t sample_rate; /* a second, for each running thread */
	double budget;
	VEC(struct trigger) triggers;
	VEC(struct args_spec) args;
	struct filter *filter;
	struct filter *patched_libraries; /* of FILTER_ONLY_LIBRARY patterns */
	bool patch, library_calls;
	bool no_exact_tails, call_sites, paused;
	void (*say)(const char *message); /* warnings and waits, as they happen */
};

/* Whether code without sleds is to be traced. */
static inline bool record_patches(const struct record_options *options)
{
	return options->patch || options->library_calls ||
	       options->patched_libraries->patterns.count;
}

struct record_result {
	int status;      /* as a shell gives it; also set if the program could not be run */
	char *path;      /* of the trace, if there is one; for the caller to free */
	char *moved_to;  /* where an earlier trace was put, or NULL; for the caller to free */
	char *why_empty; /* if there are no events; for the caller to free */
	uint64_t events, dropped, size;
	uint64_t overhead_ns, cpu_ns;
	uint32_t functions_dropped; /* by the overhead budget, at any time */
	uint64_t stop_ns;           /* that attaching stopped the process for */
	int write_errno;
	bool recorded_itself; /* then only `status` is known */
};

/* Takes over the process's signal handlers and children, so it is called once. */
bool record_run(const struct record_options *options, struct record_result *out, struct error *err);
