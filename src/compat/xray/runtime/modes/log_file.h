/* The log files that XRay's modes write, which are always little-endian. A file is opened anew for
 * each write, because the program may close any descriptor. Call these with signals blocked; only
 * log_file_append is meant for a signal handler. */
#pragma once

#include <limits.h>

#include "format/common.h"

enum { LOG_HEADER_SIZE = 32 };

struct log_file {
	char path[PATH_MAX];
	uint32_t failed;
};

/* Makes a file with a new name. These return false after saying why. */
bool log_file_create(struct log_file *out);
/* Nothing more is written after a failure. */
bool log_file_append(struct log_file *file, const void *bytes, size_t size);
bool log_file_replace_header(struct log_file *file, const uint8_t *header);

/* The header of a basic or FDR log. */
void log_header_fill(uint16_t version, uint16_t type, uint64_t buffer_size, uint8_t *out);
/* The clock's rate is measured from the first call on, so both get more exact over time. */
uint64_t log_ticks_per_second(void);
uint64_t log_ticks_in(int64_t microseconds);
