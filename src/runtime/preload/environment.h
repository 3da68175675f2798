/* Carries the recording into the programs that this one runs, whatever environment it gives them.
 *
 * A child with an environment of its own gets the recording's variables added, with a mark. The
 * runtime in the child takes them out again before any other code runs, so the child sees the
 * environment that it was given. A child that cannot be traced is named in a warning, and gets no
 * preload that would harm it. After environment_keep, all is safe in the child of a vfork, and so
 * uses the stack alone. */
#pragma once

#include "format/common.h"

/* Copies the recording's variables, if there are any, and hides those that a parent added. Returns
 * the environment as it was. */
char **environment_keep(char **environment);
/* NULL if it is not set. */
const char *environment_get(char *const *environment, const char *name);

typedef int environment_runner(void *context, char *const *environment);

/* Calls `run` with the environment that the program at `path` should get in place of `given`. */
int environment_for_child(const char *path, char *const *given, environment_runner *run,
			  void *context);
/* The bytes that environment_wrap_command needs; 0 if the shell will get the recording anyway. */
size_t environment_command_size(const char *command, char *const *given);
/* Makes a command for `system` that runs the given one in a shell that has the recording. */
void environment_wrap_command(const char *command, char *const *given, char *out, size_t size);
