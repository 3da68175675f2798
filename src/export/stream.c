#include "export/stream.h"

#include <stdarg.h>
#include <unistd.h>

/* Small enough to stay in the cache while the kernel copies it. */
enum { BUFFER_SIZE = 256 << 10 };

static bool write_pending(struct stream *stream)
{
	if (stream->holds_old_content && ftruncate(stream->fd, 0))
		return false;
	stream->holds_old_content = false;
	for (size_t done = 0; done < stream->pending.count;) {
		ssize_t size = write(stream->fd, stream->pending.items + done,
				     stream->pending.count - done);
		if (size < 0)
			return false;
		done += (size_t)size;
	}
	return true;
}

void stream_flush(struct stream *stream)
{
	if (!stream->failure.kind && !write_pending(stream))
		error_set_os(&stream->failure, "cannot write %s", stream->name);
	stream->pending.count = 0;
}

void stream_make_room(struct stream *stream, size_t size)
{
	if (stream->pending.count)
		stream_flush(stream);
	vec_reserve(&stream->pending, MAX(size + 1, BUFFER_SIZE));
}

void stream_print(struct stream *stream, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	stream_write(stream, text, strlen(text));
	free(text);
}
