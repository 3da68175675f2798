#include "base/output.h"

#include <stdarg.h>
#include <unistd.h>

/* Small enough to stay in the cache while the kernel copies it. */
enum { BUFFER_SIZE = 256 << 10 };

static bool write_pending(struct output *output)
{
	size_t size = output->pending.count;
	if (output->holds_old_content && ftruncate(fileno(output->file), 0))
		return false;
	output->holds_old_content = false;
	return !size ||
	       (fwrite(output->pending.items, size, 1, output->file) && !fflush(output->file));
}

void output_flush(struct output *output)
{
	if (output->file && !output->failure.kind && !write_pending(output))
		error_set_os(&output->failure, "cannot write %s",
			     output->name ? output->name : "the output");
	if (output->file || output->failure.kind)
		output->pending.count = 0;
}

bool output_finish(struct output *output)
{
	output_flush(output);
	vec_free(&output->pending);
	return !output->failure.kind;
}

void output_make_room(struct output *output, size_t size)
{
	if (output->pending.count)
		output_flush(output);
	vec_reserve(&output->pending,
		    MAX(output->pending.count + size + 1, output->file ? BUFFER_SIZE : 0));
}

void output_print(struct output *output, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	output_text(output, text);
	free(text);
}
