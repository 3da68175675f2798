/* The files that are installed with the command, wherever that tree has been moved. */
#pragma once

#include "base/error.h"

/* `name` is relative to the prefix, such as "lib/libfluoro.so". For the caller to free. */
char *installed_path(const char *name, struct error *err);
