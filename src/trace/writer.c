#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_c_literalCompressionMode */
#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Times hardly repeat, but small ones are far more common. Searching for repeats is slow and gains
 * nothing, so this compressor does Huffman coding alone. */
static ZSTD_CCtx *create_time_compressor(void)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_minCLevel());
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
	return zstd;
}

static bool lock_file(const char *path, int fd, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) || lseek(fd, 0, SEEK_CUR) < 0)
		return fail(err, ERROR_OS, "cannot write a trace to %s: it must be a file", path);
	struct flock lock = { .l_type = F_WRLCK };
	if (S_ISREG(status.st_mode) && fcntl(fd, F_OFD_SETLK, &lock) && errno == EAGAIN)
		return fail(err, ERROR_OS,
			    "%s is being written by another recording; choose "
			    "another file with -o",
			    path);
	return true;
}

bool trace_writer_open(const char *path, struct trace_writer *out, struct error *err)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_CREAT;
	int fd = open(path, flags | O_EXCL, 0600);
	bool created = fd >= 0;
	if (!created && errno == EEXIST)
		fd = open(path, flags, 0600);
	/* If a standard descriptor was closed, our messages must not end up in the trace. */
	if (fd >= 0 && fd <= STDERR_FILENO) {
		int low = fd;
		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	if (fd < 0)
		return fail_os(err, "cannot write the trace to %s", path);
	if (!lock_file(path, fd, err)) {
		close(fd);
		return false;
	}
	*out = (struct trace_writer){
		.path = xstrdup(path),
		.fd = fd,
		.created = created,
		.header = { .version = htole32(TRACE_VERSION),
			    .byte_order = TRACE_BYTE_ORDER_MARK,
			    .size = sizeof out->header },
		.size = sizeof out->header,
		.general = ZSTD_createCCtx(),
		.for_times = create_time_compressor(),
	};
	memcpy(out->header.magic, TRACE_MAGIC, sizeof out->header.magic);
	ZSTD_CCtx_setParameter(out->general, ZSTD_c_compressionLevel, 1);
	return true;
}

char *trace_writer_move_earlier(struct trace_writer *writer)
{
	struct stat status;
	if (writer->started || fstat(writer->fd, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return NULL;
	/* A symbolic link stays, and leads to the new trace. */
	bool is_link = !lstat(writer->path, &status) && S_ISLNK(status.st_mode);
	char *path = is_link ? lrealpath(writer->path) : xstrdup(writer->path);
	char *old = concat(path, ".old", NULL);
	if (rename(path, old)) {
		free(old);
		old = NULL;
	} else {
		close(writer->fd);
		writer->fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
	}
	free(path);
	return old;
}

static bool write_at(struct trace_writer *writer, uint64_t offset, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pwrite(writer->fd, (const char *)data + done, size - done,
				       (off_t)(offset + done));
		if (count <= 0) {
			writer->header.write_errno = (uint32_t)errno;
			return false;
		}
		done += (size_t)count;
	}
	return true;
}

void trace_writer_update_header(struct trace_writer *writer)
{
	if (writer->started &&
	    memcmp(&writer->header, &writer->written_header, sizeof writer->header) != 0 &&
	    write_at(writer, 0, &writer->header, sizeof writer->header))
		writer->written_header = writer->header;
}

static void cut_to(struct trace_writer *writer, uint64_t size)
{
	if (ftruncate(writer->fd, (off_t)size) && errno != EINVAL) /* EINVAL: a device */
		writer->header.write_errno = (uint32_t)errno;
}

static void start(struct trace_writer *writer)
{
	struct stat status;
	writer->started = true;
	if (!fstat(writer->fd, &status) && S_ISREG(status.st_mode))
		fchmod(writer->fd, 0600);
	cut_to(writer, 0);
	trace_writer_update_header(writer);
}

static void compress(struct trace_writer *writer, ZSTD_CCtx *zstd, struct pack_column column)
{
	byte_vec *output = &writer->output;
	size_t room = ZSTD_compressBound(column.size);
	vec_reserve(output, output->count + room);
	size_t size =
		ZSTD_compress2(zstd, output->items + output->count, room, column.data, column.size);
	if (ZSTD_isError(size))
		xmalloc_failed(room); /* the only error left when the room suffices */
	output->count += size;
}

static bool write_columns(struct trace_writer *writer, struct chunk_header header,
			  const struct pack_column *columns, size_t count)
{
	enum { WORTH_COMPRESSING = 256 };
	byte_vec *output = &writer->output;
	if (writer->held_back)
		return false;
	if (!writer->started)
		start(writer);
	output->count = 0;
	vec_extend(output, sizeof header);
	header.codec = header.size < WORTH_COMPRESSING ? CODEC_NONE : CODEC_ZSTD;
	for (size_t i = 0; i < count; i++) {
		if (header.codec == CODEC_NONE)
			bytes_append(output, columns[i].data, columns[i].size);
		else if (columns[i].size)
			compress(writer, i == PACK_TIMES ? writer->for_times : writer->general,
				 columns[i]);
	}
	header.stored_size = (uint32_t)(output->count - sizeof header);
	header.origin = writer->origin;
	header.latest = writer->latest;
	chunk_seal(&header, output->items + sizeof header);
	memcpy(output->items, &header, sizeof header);
	if (!write_at(writer, writer->size, output->items, output->count)) {
		cut_to(writer, writer->size);
		return false;
	}
	writer->size += output->count;
	wide_count_add(&writer->header.length, (uint32_t)output->count);
	return true;
}

bool trace_writer_chunk(struct trace_writer *writer, struct chunk_header header,
			const void *payload, size_t size)
{
	header.size = (uint32_t)size;
	return write_columns(writer, header, &(struct pack_column){ payload, size }, 1);
}

void trace_writer_events(struct trace_writer *writer, struct chunk_header header,
			 struct packer *packer)
{
	struct pack_column columns[PACK_COLUMN_COUNT];
	packer_finish(packer, &header, columns);
	if (write_columns(writer, header, columns, PACK_COLUMN_COUNT))
		writer->events += header.events;
	else
		trace_writer_count_dropped(writer, header.events);
}

void trace_writer_checkpoint(struct trace_writer *writer, struct chunk_header header,
			     struct packer *packer)
{
	struct pack_column columns[PACK_COLUMN_COUNT];
	packer_finish(packer, &header, columns);
	header.type = CHUNK_CHECKPOINT;
	header.events = 0;
	write_columns(writer, header, columns, PACK_COLUMN_COUNT);
}

void trace_writer_count_dropped(struct trace_writer *writer, uint64_t events)
{
	wide_count_add(&writer->header.dropped, (uint32_t)events);
	writer->header.dropped.high += (uint32_t)(events >> 32);
}

void trace_writer_close(struct trace_writer *writer)
{
	writer->header.flags |= TRACE_FINISHED;
	trace_writer_update_header(writer);
	if (!writer->started && writer->created)
		unlink(writer->path);
	if (close(writer->fd))
		writer->header.write_errno = (uint32_t)errno;
	ZSTD_freeCCtx(writer->general);
	ZSTD_freeCCtx(writer->for_times);
	vec_free(&writer->output);
	free(writer->path);
}
