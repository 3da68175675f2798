#include "cli/cc/compiler.h"

#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/search_path.h"

enum { OLDEST_CLANG = 14, NEWEST_CLANG_SOUGHT = 40 };

long compiler_version(const char *compiler)
{
	const char *marker = "clang version ";
	char *arguments[] = { (char *)compiler, "--version", NULL }, line[256];
	int cause;
	long version = 0;
	struct pex_obj *process = pex_init(PEX_USE_PIPES, "fluoro", NULL);
	FILE *output =
		pex_run(process, PEX_STDERR_TO_STDOUT, compiler, arguments, NULL, NULL, &cause)
			? NULL
			: pex_read_output(process, false);
	while (output && fgets(line, sizeof line, output))
		if (!version && strstr(line, marker))
			version = strtol(strstr(line, marker) + strlen(marker), NULL, 10);
	pex_free(process);
	return version;
}

static char *find_numbered(const char *name, int version)
{
	char *numbered = xasprintf("%s-%d", name, version), *path = search_path(numbered);
	free(numbered);
	return path;
}

/* The user's plain "clang" if it is new enough, or else the newest "clang-N". */
static char *find_default(const char *name)
{
	char *plain = search_path(name), *newest = NULL;
	struct stat status;
	bool plain_is_numbered = false, has_plain = plain && !stat(plain, &status);
	for (int version = OLDEST_CLANG; version <= NEWEST_CLANG_SOUGHT; version++) {
		char *path = find_numbered(name, version);
		if (path) {
			plain_is_numbered |= has_plain && is_same_file(path, &status);
			free(newest);
			newest = path;
		}
	}
	/* Asking clang for its version takes as long as compiling a small file, so that is skipped
	 * when "clang" is the same file as a "clang-N". */
	bool use_plain = plain && (plain_is_numbered || compiler_version(plain) >= OLDEST_CLANG);
	free(use_plain ? newest : plain);
	return use_plain ? plain : newest;
}

static bool is_named_gcc(const char *path)
{
	const char *name = lbasename(path);
	return !strstr(name, "clang") && (strstr(name, "gcc") || strstr(name, "g++"));
}

/* By name, since asking it would take as long as a small compilation. */
static bool is_gcc(const char *path)
{
	char *real = lrealpath(path);
	bool found =
		!strstr(lbasename(real), "clang") && (is_named_gcc(path) || is_named_gcc(real));
	free(real);
	return found;
}

char *compiler_find(bool cxx, struct error *err)
{
	const char *variable = cxx ? "FLUORO_CXX" : "FLUORO_CC", *chosen = getenv(variable);
	const char *name = cxx ? "clang++" : "clang";
	char *path;
	if (chosen && *chosen) {
		path = strchr(chosen, '/') ? xstrdup(chosen) : search_path(chosen);
		if (!path)
			error_set(err, ERROR_OS, "%s names %s, which is not in PATH", variable,
				  chosen);
		if (path && is_gcc(path)) {
			error_set(err, ERROR_OS,
				  "%s names %s, but only clang can add sleds; build with %s as "
				  "usual, and trace the program with 'fluoro record --patch'",
				  variable, chosen, chosen);
			free(path);
			path = NULL;
		}
	} else {
		path = find_default(name);
		if (!path)
			error_set(err, ERROR_OS,
				  "there is no %s %d or later in PATH; install one (on Debian: apt "
				  "install clang), or name one in %s",
				  name, OLDEST_CLANG, variable);
	}
	return path;
}
