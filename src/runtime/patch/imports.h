/* Hooks functions of other libraries. It changes the function's exported symbol, which decides
 * every binding that is yet to come, and the import slots that are bound already. Exporting a
 * function of the same name would affect every run, and is too late after attaching. */
#pragma once

#include "format/common.h"

struct import_hook {
	const char *name;
	void *hook;
	void **real; /* set before the first redirection */
};

/* Call it under the patching lock, and again whenever a library has been loaded. False if one of
 * the functions exists and could not be hooked. */
bool imports_redirect(const struct import_hook *hooks, size_t count);
/* The name of the function that an import slot of the object at `bias` is for, or NULL. This one is
 * safe in a signal handler. */
const char *imports_name_of_slot(uintptr_t bias, const void *slot);
