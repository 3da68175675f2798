/* Numbers for people. Each result lives to the end of the full expression that made it. */
#pragma once

#include <stdint.h>

struct label {
	char text[32];
};

/* "842 ns", "1.25 ms", "73.0 s" */
struct label units_time(uint64_t ns);
/* "512 B", "3.20 MB" */
struct label units_size(uint64_t bytes);
/* "1,234,567" */
struct label units_count(uint64_t count);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
