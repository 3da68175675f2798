/* How the tools report errors. A function that can fail returns false and describes the failure in
 * its caller's `struct error`, usually with `return fail(err, ...)`. The caller owns that storage,
 * so reporting cannot itself fail. */
#pragma once

#include <stdbool.h>

enum error_kind { ERROR_OS = 1, ERROR_USAGE, ERROR_CORRUPT, ERROR_TRUNCATED, ERROR_LIMIT };

struct error {
	enum error_kind kind;
	char text[1024];
};

__attribute__((format(printf, 3, 4))) void error_set(struct error *err, enum error_kind kind,
						     const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_set_os(struct error *err, const char *format, ...);

/* Both are always false. fail_os appends the text of errno. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_os(...) (error_set_os(__VA_ARGS__), false)
