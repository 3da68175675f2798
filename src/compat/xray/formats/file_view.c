#include "compat/xray/formats/file_view.h"

#include <unistd.h>

const uint8_t *file_view_at(struct file_view *view, uint64_t offset, size_t size)
{
	uint64_t skipped = offset - view->offset, file_size = view->file.size;
	if (view->bytes.items && skipped <= view->bytes.count &&
	    size <= view->bytes.count - skipped)
		return view->bytes.items + skipped;
	if (offset > file_size || size > file_size - offset)
		return NULL;
	uint64_t ahead = MAX(MIN(view->read_ahead_end, file_size), offset) - offset;
	size = MAX(size, (size_t)MIN(ahead, FILE_VIEW_SIZE));
	vec_reserve(&view->bytes, size);
	view->offset = offset;
	bool read = file_read(&view->file, offset, size, view->bytes.items);
	view->bytes.count = read ? size : 0;
	return read ? view->bytes.items : NULL;
}

void file_view_close(struct file_view *view)
{
	vec_free(&view->bytes);
	file_close(&view->file);
}

bool scratch_append(struct file *file, const void *data, size_t size, struct error *err)
{
	if (size && !file->size && (file->fd = file_open_temporary()) < 0)
		return fail_os(err, "cannot make a temporary file in %s", file_temporary_folder());
	file->size += size;
	for (const uint8_t *from = data; size;) {
		ssize_t written = write(file->fd, from, size);
		if (written <= 0)
			return fail_os(err, "cannot write a temporary file in %s",
				       file_temporary_folder());
		from += written;
		size -= (size_t)written;
	}
	return true;
}

bool scratch_read(const struct file *file, uint64_t offset, size_t size, void *out,
		  struct error *err)
{
	return file_read(file, offset, size, out) ||
	       fail_os(err, "cannot read a temporary file in %s", file_temporary_folder());
}

void scratch_close(struct file *file)
{
	if (file->size)
		file_close(file);
	file->size = 0;
}
