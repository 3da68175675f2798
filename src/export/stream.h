/* Where an export goes: a buffer that is written into directly, in front of a descriptor. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct stream {
	int fd;
	const char *name; /* for messages */
	byte_vec pending;
	/* The file's old content stays until there is something to replace it with. */
	bool holds_old_content;
	struct error failure; /* has a kind once writing has failed; the rest is then dropped */
};

void stream_flush(struct stream *stream);
void stream_make_room(struct stream *stream, size_t size);

/* Room for `size` bytes; stream_commit says where the writing ended. */
static inline void *stream_reserve(struct stream *stream, size_t size)
{
	if (unlikely(stream->pending.count + size >= stream->pending.capacity))
		stream_make_room(stream, size);
	return stream->pending.items + stream->pending.count;
}

static inline void stream_commit(struct stream *stream, const void *end)
{
	stream->pending.count = (size_t)((const uint8_t *)end - stream->pending.items);
}

static inline void stream_write(struct stream *stream, const void *data, size_t size)
{
	stream_commit(stream, mempcpy(stream_reserve(stream, size), data, size));
}

__attribute__((format(printf, 2, 3))) void stream_print(struct stream *stream, const char *format,
							...);
