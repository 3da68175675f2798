/* Looks at a program that is about to be run, to tell whether the recording can follow it. Safe in
 * a signal handler, and in the child of a vfork. */
#pragma once

#include "format/executable.h"

struct child {
	bool rejects_preload; /* its loader would complain of libfluoro.so */
	bool loads_preload;
	const char *obstacle; /* why it will not be traced, or NULL */
	struct executable file;
};

/* The recording that a child is to join. */
struct child_recording {
	const char *runtime; /* the path of libfluoro.so */
	uint64_t segment;
};

struct child child_inspect(const char *path, const struct child_recording *recording);
/* Finds a command as execvp does. False if it is not there, or its path does not fit. */
bool child_search(const char *name, const char *folders, char *path, size_t capacity);
