/* What the kernel passed to the program: arguments, environment, auxiliary vector and standard
 * error. The runtime keeps its own pointers, because it starts before libc has set up `environ`.
 * Safe in a signal handler after startup_keep. */
#pragma once

#include <elf.h>

#include "format/common.h"

extern char **startup_arguments;
extern uintptr_t startup_stack_top; /* of the main thread */

void startup_keep(char **arguments, char **environment);
/* The same after attaching. The arguments are unknown, and startup_say will stay silent. */
void startup_keep_late(uintptr_t stack_top, char **environment);
/* NULL if it is unset or empty, and in a setuid or setgid program. */
const char *startup_variable(const char *name);
/* Zero if absent. */
uintptr_t startup_auxiliary(unsigned long type);
/* Writes a line to standard error, unless the program has put another file there. */
void startup_say(const char *message);
/* The same, with another prefix than "fluoro: ". */
void startup_say_as(const char *prefix, const char *message);
