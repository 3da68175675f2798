#include "compat/xray/tool/output_file.h"

#include <fcntl.h>

#include "base/file.h"
#include "reader/reader.h"

static bool is_an_input(const char *path, const struct tool_arguments *args)
{
	struct stat output;
	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return false;
	vec_each (input, &args->files)
		if (is_same_file(*input, &output))
			return true;
	for (const struct option_value *map = args->values; map < args->values + OPTION_LIMIT;
	     map++)
		if (map->text && map->text != path && is_same_file(map->text, &output))
			return true;
	return false;
}

/* What is made from Fluoro's traces is as private as they are. For XRay's files it gets the mode
 * that llvm-xray gives. */
static FILE *create(const char *path, const struct tool_arguments *args)
{
	mode_t mode = 0666;
	vec_each (input, &args->files)
		if (reader_recognises(NULL, *input))
			mode &= file_mode_like(*input);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
	if (fd < 0)
		return NULL;
	file_restrict(fd, mode);
	return fdopen(fd, "w");
}

bool output_file_open(const char *path, const struct tool_arguments *args, struct output *out,
		      struct error *err)
{
	*out = (struct output){ .name = path };
	if (!path || !strcmp(path, "-"))
		out->file = stdout;
	else if (is_an_input(path, args))
		return fail(err, ERROR_OS,
			    "Cannot open file '%s' for writing.\nIt is also an input.", path);
	else
		out->file = create(path, args);
	return out->file || fail(err, ERROR_OS, "Cannot open file '%s' for writing.", path);
}

bool output_file_close(struct output *output, bool done, struct error *err)
{
	output_finish(
		output); /* a failed write also shows in ferror, which main checks for stdout */
	bool failed = output->file && output->file != stdout &&
		      (ferror(output->file) | fclose(output->file));
	return done && (!failed || fail_os(err, "Cannot write to '%s'", output->name));
}
