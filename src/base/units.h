/* Formats and parses times, sizes and counts as people write them. Results are returned by value,
 * so `units_time(ns).text` can be an argument of printf but must not be kept as a pointer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct unit_text {
	char text[32];
};

/* "842 ns", "1.25 ms", "73.0 s" */
struct unit_text units_time(uint64_t ns);
/* The same for the duration of one call, or "<" and the resolution if it is below that.
 * With a resolution of UINT64_MAX it is "?". */
struct unit_text units_duration(uint64_t ns, uint64_t resolution);
/* "512 B", "3.20 MB" */
struct unit_text units_size(uint64_t bytes);
/* "1,234,567" */
struct unit_text units_count(uint64_t count);

/* Reads "250us", "5 ms", "1.5s", "2m" or "0". */
bool units_parse_time(const char *text, uint64_t *ns);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
