/* The trace file of a program that records itself. Several processes may append to it. All but
 * output_open is safe in a signal handler, and must be called with signals blocked. */
#pragma once

#include <sys/uio.h>

#include "format/chunk.h"

enum { OUTPUT_MEMBER_COUNT = 32 };

/* The start of the file, mapped by every process that writes to it. */
struct output_head {
	struct trace_header header;
	struct session session;
	/* The most recent processes, so that one which calls exec continues in the same trace. */
	struct output_member {
		uint32_t pid, start_time;
	} members[OUTPUT_MEMBER_COUNT];
};

/* Joins the recording in that file if there is one going on, and otherwise starts one. "%p" in
 * `pattern` stands for the process id. NULL, after saying why, on failure. */
struct output_head *output_open(const char *pattern);
void output_add_member(uint32_t process);

/* These count a failure in the trace header and tell the user. */
bool output_append(struct chunk_header header, const void *payload, size_t size);
/* Appends a live chunk, and maps its block so that the slots end at `end`. */
bool output_map_block(uint32_t capacity, uint8_t *end);
/* Appends a live chunk with a copy of the block whose slots end at `end`. */
void output_copy_block(uint32_t capacity, const uint8_t *end);
