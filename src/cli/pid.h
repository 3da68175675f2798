/* A process id on the command line. */
#pragma once

#include <ctype.h>
#include <limits.h>
#include <sys/types.h>

#include "cli/command.h"

static inline bool pid_parse(const char *text, pid_t *out, struct error *err)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);
	*out = (pid_t)number;
	return (isdigit((unsigned char)*text) && !*end && number && number <= INT_MAX) ||
	       fail(err, ERROR_USAGE, "'%s' is not one process id", text);
}
