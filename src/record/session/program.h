/* Finds the program that the user named, as a shell would, and looks at its file before it runs: to
 * refuse what cannot be traced, and to explain later why a recording is empty. */
#pragma once

#include "base/error.h"

struct program {
	char *path;
	char *sanitizer; /* a library that insists on being loaded first, or NULL */
	bool is_elf, has_sleds, changes_user;
	bool records_itself; /* the only runtime that it can have is of another version */
};

/* On failure, `status` is what a shell would exit with. */
bool program_find(const char *name, struct program *out, int *status, struct error *err);
/* Why nothing was traced; for the caller to free. */
char *program_explain_silence(const struct program *program);
void program_free(struct program *program);
