/* Finds the files that are installed with the command, such as the runtime. It looks relative to
 * the executable, so the installed tree can be moved. */
#pragma once

#include "base/error.h"

/* `name` is relative to the prefix, such as "lib/libfluoro.so". For the caller to free. */
char *installed_path(const char *name, struct error *err);
