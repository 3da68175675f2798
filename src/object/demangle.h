/* Turns symbols into names as their authors wrote them. It demangles C++ and Rust, and drops the
 * suffixes that compilers add, so that a function has the same name in every build. A part of
 * a coroutine has the coroutine's name and a label, as in "fetch() [resume]". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Follows the name of an import, in the trace of calls to it. */
#define IMPORT_SUFFIX "@plt"

/* Whether it names one of several pieces of code that count as one function: a copy or a part that
 * the compiler made, or one object's import. */
bool symbol_is_clone(const char *symbol);

/* A C++ or Rust name in source form, any other unchanged; for the caller to free. */
char *demangle(const char *symbol);
/* The step of that for the C++ names that libiberty turns down: those of a newer grammar, and all
 * long ones. NULL if it fails too. */
char *demangle_simplified(const char *symbol);
/* The name of the function that has these symbols: "f", or "f|g" if they differ. */
char *demangle_set(const char *const *symbols, size_t count);
