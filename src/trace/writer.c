#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void init(struct trace_writer *writer, const char *path, int fd)
{
	*writer = (struct trace_writer){
		.path = xstrdup(path),
		.fd = fd,
		.header = { .version = htole32(TRACE_VERSION),
			    .byte_order = TRACE_BYTE_ORDER_MARK,
			    .size = sizeof writer->header },
		.size = sizeof writer->header,
	};
	memcpy(writer->header.magic, TRACE_MAGIC, sizeof writer->header.magic);
	compressor_init(&writer->compressor);
}

/* What the program prints must not end up in the trace. */
static bool open_stream(struct trace_writer *out, struct error *err)
{
	if (isatty(STDOUT_FILENO))
		return fail(
			err, ERROR_USAGE,
			"-o - would write the trace to the terminal; send it to a pipe or a file");
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_os(err, "cannot write the trace to the standard output");
	init(out, "-", fd);
	out->is_stream = true;
	return true;
}

bool trace_writer_open(const char *path, struct trace_writer *out, struct error *err)
{
	if (!strcmp(path, "-"))
		return open_stream(out, err);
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
	init(out, path, fd);
	out->created = created;
	return true;
}

bool trace_writer_rename(struct trace_writer *writer, const char *path, struct error *err)
{
	if (rename(writer->path, path))
		return fail_os(err, "cannot rename the trace %s to %s", writer->path, path);
	free(writer->path);
	writer->path = xstrdup(path);
	return true;
}

char *trace_writer_move_earlier(struct trace_writer *writer)
{
	struct stat status;
	if (writer->started || writer->is_stream || fstat(writer->fd, &status) ||
	    !S_ISREG(status.st_mode) || !status.st_size)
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
		const char *rest = (const char *)data + done;
		ssize_t count = writer->is_stream ? write(writer->fd, rest, size - done)
						  : pwrite(writer->fd, rest, size - done,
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
	if (writer->started && !writer->is_stream &&
	    memcmp(&writer->header, &writer->written_header, sizeof writer->header) != 0 &&
	    write_at(writer, 0, &writer->header, sizeof writer->header))
		writer->written_header = writer->header;
}

static void cut_to(struct trace_writer *writer, uint64_t size)
{
	if (!writer->is_stream && ftruncate(writer->fd, (off_t)size) &&
	    errno != EINVAL) /* EINVAL: a device */
		writer->header.write_errno = (uint32_t)errno;
}

static void start(struct trace_writer *writer)
{
	struct stat status;
	writer->started = true;
	if (!fstat(writer->fd, &status) && S_ISREG(status.st_mode))
		fchmod(writer->fd, 0600);
	cut_to(writer, 0);
	if (writer->is_stream)
		write_at(writer, 0, &writer->header, sizeof writer->header);
	trace_writer_update_header(writer);
}

static bool append(struct trace_writer *writer, struct chunk_header header,
		   struct compressor *compressor)
{
	byte_vec *output = &compressor->output;
	if (writer->held_back)
		return false;
	if (!writer->started)
		start(writer);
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
	compressor_columns(&writer->compressor, &header, &(struct pack_column){ payload, size }, 1);
	return append(writer, header, &writer->compressor);
}

static bool is_past_limit(const struct trace_writer *writer, const struct chunk_header *header)
{
	return writer->full_ticks && header->first_ticks >= writer->full_ticks;
}

void trace_writer_events(struct trace_writer *writer, struct chunk_header header,
			 struct compressor *compressor)
{
	if (writer->size_limit && !writer->full_ticks &&
	    writer->size + compressor->output.count > writer->size_limit)
		writer->full_ticks = MAX(header.first_ticks, 1);
	if (is_past_limit(writer, &header))
		return;
	if (append(writer, header, compressor))
		writer->events += header.events;
	else
		trace_writer_count_dropped(writer, header.events);
}

void trace_writer_checkpoint(struct trace_writer *writer, struct chunk_header header,
			     struct packer *packer)
{
	compressor_events(&writer->compressor, &header, packer);
	header.type = CHUNK_CHECKPOINT;
	header.events = 0;
	if (!is_past_limit(writer, &header))
		append(writer, header, &writer->compressor);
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
	if (writer->started && writer->is_stream)
		trace_writer_chunk(writer, (struct chunk_header){ .type = CHUNK_HEADER },
				   &writer->header, sizeof writer->header);
	if (!writer->started && writer->created)
		unlink(writer->path);
	if (close(writer->fd))
		writer->header.write_errno = (uint32_t)errno;
	compressor_free(&writer->compressor);
	free(writer->path);
}
