/* Symbol names as their authors wrote them. */
#pragma once

#include <stddef.h>

/* A C++ or Rust name in source form, any other unchanged; for the caller to free. */
char *demangle(const char *symbol);
/* The name of the function that has these symbols: "f", or "f|g" if they differ. */
char *demangle_set(const char *const *symbols, size_t count);
