/* Messages from XRay's API on standard error. Each is given as a list of strings, because there is
 * no printf here. Safe in a signal handler. */
#pragma once

#include "runtime/sys/sys.h"

/* Always shown. */
#define say(...) say_parts(TEXT_PARTS(__VA_ARGS__))
/* Shown with verbosity=1, in the form that scripts written for XRay look for. */
#define say_progress(...) say_progress_parts(TEXT_PARTS(__VA_ARGS__))

extern int64_t say_verbosity;

void say_parts(const char *const *parts);
void say_progress_parts(const char *const *parts);
