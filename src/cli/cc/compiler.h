/* Finds the clang that `fluoro cc` runs: the one that FLUORO_CC or FLUORO_CXX names, or else one in
 * PATH that is new enough. */
#pragma once

#include "base/error.h"

/* For the caller to free. */
char *compiler_find(bool cxx, struct error *err);
/* The major version, or 0 if it is no clang. This runs the compiler. */
long compiler_version(const char *compiler);
