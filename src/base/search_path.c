#include "base/search_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

char *search_path(const char *name)
{
	const char *folder = getenv("PATH");
	for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
		int length = (int)strcspn(folder, ":");
		char *path = xasprintf("%s%.*s/%s", length ? "" : ".", length, folder, name);
		struct stat file;
		if (!stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
			return path;
		free(path);
		folder += length;
		if (!*folder)
			return NULL;
	}
}
