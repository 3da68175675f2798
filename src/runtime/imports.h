/* Redirects calls that the objects loaded at the start make to other libraries. Unlike exporting
 * a function of the same name, this does nothing unless there is a recording, and only where the
 * real function is known to exist. Not for a signal handler. */
#pragma once

#include <stddef.h>

struct import_hook {
	const char *name;
	void *hook;
	void **real; /* set before the first redirection */
};

void imports_redirect(const struct import_hook *hooks, size_t count);
