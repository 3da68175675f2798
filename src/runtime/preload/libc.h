/* The C library that libfluoro.so finds itself beside. The library names none, and no symbol
 * version, so any dynamic loader for its CPU accepts it. Under one that is not a recent glibc it
 * traces nothing, and only passes calls on. */
#pragma once

#include <stdbool.h>

bool libc_is_glibc(void);
/* Why the runtime cannot work with this C library, or NULL if it can. */
const char *libc_obstacle(void);
/* The function that libfluoro.so's own of that name hides. It must exist. */
void *libc_next(const char *name);

/* For replacing a function of libc. A file finds the real ones at the start, but another library's
 * constructor may call one even earlier. */
#define EXPORTED __attribute__((visibility("default")))
#define DECLARE_REAL(name) static __typeof__(name) *real_##name;
#define FIND_REAL(name) real_##name = libc_next(#name);
#define REAL(name) (real_##name ? real_##name : (__typeof__(name) *)libc_next(#name))
