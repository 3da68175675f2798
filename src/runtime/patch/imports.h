/* Redirects calls that the objects loaded at the start make to other libraries. Unlike exporting
 * a function of the same name, this does nothing unless there is a recording, and only where the
 * real function is known to exist. Not for a signal handler. */
#pragma once

#include "format/common.h"

struct import_hook {
	const char *name;
	void *hook;
	void **real; /* set before the first redirection */
};

void imports_redirect(const struct import_hook *hooks, size_t count);
/* Whether a library with this in its name is loaded. */
bool imports_has_library(const char *name);
/* The function that the loader will put in a slot of the object at `bias`, or NULL. This one is
 * safe in a signal handler. */
const char *imports_name_of_slot(uintptr_t bias, const void *slot);
