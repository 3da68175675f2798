#include "cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/input.h"

/* The input that is the same file as `output`, or NULL. */
static const char *input_at(const struct args *args, const struct stat *output)
{
	for (size_t i = 0; i < args->count; i++)
		if (is_same_file(args->operands[i], output))
			return args->operands[i];
	vec_each (given, &args->given)
		if (given->flag == INPUT_BINARY && is_same_file(given->value, output))
			return given->value;
	return !args->count && is_same_file(DEFAULT_TRACE, output) ? DEFAULT_TRACE : NULL;
}

static mode_t mode_for(const struct args *args)
{
	mode_t mode = file_mode_like(args->count ? args->operands[0] : DEFAULT_TRACE);
	for (size_t i = 1; i < args->count; i++)
		mode &= file_mode_like(args->operands[i]);
	return mode;
}

bool output_file_open(const struct args *args, const char *path, bool binary,
		      struct output_file *out, struct error *err)
{
	struct output *stream = &out->stream;
	struct stat status;
	*out = (struct output_file){ .stream = { .file = stdout, .name = "the output" } };
	if (path && strcmp(path, "-") != 0) {
		stream->name = out->path = path;
		out->created = access(path, F_OK);
		int fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, mode_for(args));
		stream->file = fd < 0 ? NULL : fdopen(fd, "w");
	}
	if (!stream->file || fstat(fileno(stream->file), &status))
		return fail_os(err, "cannot write %s", stream->name);
	stream->holds_old_content = out->path && S_ISREG(status.st_mode);
	const char *input = S_ISREG(status.st_mode) ? input_at(args, &status) : NULL;
	if (input)
		return fail(err, ERROR_USAGE, "the output would overwrite %s, which is an input",
			    input);
	if (binary && isatty(fileno(stream->file)))
		return fail(err, ERROR_USAGE,
			    "this format is binary and would garble the terminal; name a file "
			    "with -o");
	if (out->path)
		file_restrict(fileno(stream->file), mode_for(args));
	return true;
}

bool output_file_close(struct output_file *file, bool done, struct error *err)
{
	struct output *stream = &file->stream;
	struct stat status;
	if (done)
		output_flush(stream);
	vec_free(&stream->pending);
	bool opened = file->path && stream->file;
	if (opened && fclose(stream->file) && !stream->failure.kind)
		error_set_os(&stream->failure, "cannot write %s", file->path);
	clearerr(stdout); /* or main would report the failure a second time */
	if (stream->failure.kind)
		*err = stream->failure;
	else if (done)
		return true;
	if (opened && (file->created || !stream->holds_old_content) &&
	    !lstat(file->path, &status) && S_ISREG(status.st_mode))
		unlink(file->path);
	return false;
}
