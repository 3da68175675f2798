#include "compat/xray/formats/file_view.h"

#include <fcntl.h>
#include <unistd.h>

const uint8_t *window_at(struct window *window, uint64_t offset, size_t size)
{
	uint64_t skipped = offset - window->offset, file_size = window->file.size;
	if (window->bytes.items && skipped <= window->bytes.count &&
	    size <= window->bytes.count - skipped)
		return window->bytes.items + skipped;
	if (offset > file_size || size > file_size - offset)
		return NULL;
	uint64_t ahead = MAX(MIN(window->fence, file_size), offset) - offset;
	size = MAX(size, (size_t)MIN(ahead, WINDOW_SIZE));
	vec_reserve(&window->bytes, size);
	window->offset = offset;
	bool read = file_read(&window->file, offset, size, window->bytes.items);
	window->bytes.count = read ? size : 0;
	return read ? window->bytes.items : NULL;
}

void window_close(struct window *window)
{
	vec_free(&window->bytes);
	file_close(&window->file);
}

static const char *scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");
	return folder && *folder ? folder : "/tmp";
}

static int scratch_create(void)
{
	char *path = concat(scratch_folder(), "/fluoro-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	free(path);
	return fd;
}

bool scratch_append(struct file *file, const void *data, size_t size, struct error *err)
{
	if (size && !file->size && (file->fd = scratch_create()) < 0)
		return fail_os(err, "cannot make a temporary file in %s", scratch_folder());
	file->size += size;
	for (const uint8_t *from = data; size;) {
		ssize_t written = write(file->fd, from, size);
		if (written <= 0)
			return fail_os(err, "cannot write a temporary file in %s",
				       scratch_folder());
		from += written;
		size -= (size_t)written;
	}
	return true;
}

bool scratch_read(const struct file *file, uint64_t offset, size_t size, void *out,
		  struct error *err)
{
	return file_read(file, offset, size, out) ||
	       fail_os(err, "cannot read a temporary file in %s", scratch_folder());
}

void scratch_close(struct file *file)
{
	if (file->size)
		file_close(file);
	file->size = 0;
}
