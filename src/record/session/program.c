#include "record/session/program.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/search_path.h"
#include "sites/sled_map.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static bool inspect(const struct binary *binary, struct program *program, struct error *err)
{
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(binary->elf, &size);
	const struct executable *file = &program->file;
	program->is_elf = executable_read((struct executable_bytes){ bytes, size }, &program->file);
	program->how_to_build = sleds_how_to_build(binary);
	program->records_itself = !file->has_loader && file->has_other_runtime;
	/* Without sleds it may be a launcher, or the dynamic loader itself. */
	if (!file->has_sleds || file->has_loader || file->has_runtime)
		return true;
	return fail(
		err, ERROR_OS,
		"%s is statically linked without Fluoro's runtime, so that cannot be loaded into "
		"it; link it with 'fluoro cc -static', or link it dynamically",
		program->path);
}

bool program_find(const char *name, struct program *out, int *status, struct error *err)
{
	struct stat file;
	*out = (struct program){ .path = strchr(name, '/') ? xstrdup(name) : search_path(name),
				 .how_to_build = sleds_how_to_build(NULL) };
	*status = STATUS_NOT_FOUND;
	if (!out->path && !access(name, X_OK))
		return fail(err, ERROR_OS, "cannot run %s: it is not in PATH; did you mean ./%s?",
			    name, name);
	if (!out->path)
		return fail(err, ERROR_OS, "cannot run %s: command not found", name);
	if (stat(out->path, &file))
		return fail_os(err, "cannot run %s", name);
	*status = STATUS_CANNOT_RUN;
	errno = EISDIR;
	if (S_ISDIR(file.st_mode) || access(out->path, X_OK))
		return fail_os(err, "cannot run %s", name);
	out->changes_user = (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
			    (file.st_mode & S_ISGID && file.st_gid != getgid());

	struct binary binary;
	struct error not_elf;
	if (!binary_open(out->path, &binary, &not_elf))
		return true;
	bool traceable = inspect(&binary, out, err);
	binary_close(&binary);
	if (!traceable)
		*status = EXIT_FAILURE;
	return traceable;
}

char *program_explain_silence(const struct program *program)
{
	if (program->changes_user)
		return xasprintf("%s is setuid or setgid, and such programs ignore Fluoro",
				 program->path);
	if (program->file.is_foreign && !program->file.has_runtime)
		return xasprintf("%s is built for another CPU or word size, without libfluoro.a",
				 program->path);
	if (program->file.has_sleds)
		return xasprintf("%s has sleds, but Fluoro's runtime did not start in it",
				 program->path);
	if (program->is_elf)
		return xasprintf("%s has no sleds, nor has anything it loaded or ran; %s",
				 program->path, program->how_to_build);
	return xasprintf("%s ran no program that has sleds; %s", program->path,
			 program->how_to_build);
}

void program_free(struct program *program)
{
	free(program->path);
}
