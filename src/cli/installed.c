#include "cli/installed.h"

#include <libgen.h>
#include <unistd.h>

#include "base/memory.h"

char *installed_path(const char *name, struct error *err)
{
	char *self = lrealpath("/proc/self/exe");
	char *path = concat(dirname(dirname(self)), "/", name, NULL);
	free(self);
	if (!access(path, R_OK))
		return path;
	error_set_os(err, "Fluoro's installation is incomplete: %s", path);
	free(path);
	return NULL;
}
