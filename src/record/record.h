/* Runs a program with the runtime loaded, and writes its trace. */
#pragma once

#include "record/filter.h"

struct record_options {
	const char *output;
	const char *runtime; /* the path of libfluoro.so */
	char **command;
	uint64_t buffer_size;
	struct filter *filter;
	bool exact_tails, call_sites;
	void (*say)(const char *message); /* warnings and waits, as they happen */
};

struct record_result {
	int status;      /* as a shell gives it; also set if the program could not be run */
	bool written;    /* false if nothing had sleds, and so no trace was made */
	char *why_empty; /* if there are no events; for the caller to free */
	uint64_t events, dropped, size;
	uint64_t overhead_ns, cpu_ns;
	int write_errno;
};

/* Takes over the process's signal handlers and children, so it is called once. */
bool record_run(const struct record_options *options, struct record_result *out, struct error *err);
