/* Hooks functions of other libraries by rewriting the import slots of the objects that are loaded
 * at the start. Exporting a function of the same name would affect every run; this changes nothing
 * unless there is a recording and the real function exists. Not for a signal handler. */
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
/* The name of the function that an import slot of the object at `bias` is for, or NULL. This one is
 * safe in a signal handler. */
const char *imports_name_of_slot(uintptr_t bias, const void *slot);
