/* Finds the program that the user named, as a shell would, and looks at its file before it runs: to
 * refuse what cannot be traced, and to explain later why a recording is empty. */
#pragma once

#include "base/error.h"
#include "format/executable.h"

struct program {
	char *path;
	const char *how_to_build; /* if it has no sleds */
	bool is_elf, changes_user;
	struct executable file;
	bool records_itself; /* the only runtime that it can have is of another version */
};

/* On failure, `status` is what a shell would exit with. */
bool program_find(const char *name, struct program *out, int *status, struct error *err);
/* Why nothing was traced; for the caller to free. */
char *program_explain_silence(const struct program *program);
void program_free(struct program *program);
