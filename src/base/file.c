#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

bool file_open(const char *path, struct file *out, struct error *err)
{
	/* O_NONBLOCK: opening a pipe that has no writer must not hang. */
	return file_adopt(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path, out, err);
}

bool file_adopt(int fd, const char *path, struct file *out, struct error *err)
{
	struct stat status;
	out->fd = fd;
	if (out->fd < 0)
		return fail_os(err, "cannot open %s", path);
	if (fstat(out->fd, &status) || !S_ISREG(status.st_mode)) {
		file_close(out);
		return fail(err, ERROR_OS, "cannot read %s: it is not a regular file", path);
	}
	out->size = (uint64_t)status.st_size;
	return true;
}

bool file_read(const struct file *file, uint64_t offset, size_t size, void *out)
{
	return pread(file->fd, out, size, (off_t)offset) == (ssize_t)size;
}

bool file_is_being_written(const struct file *file)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat status;
	return (!fcntl(file->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK) ||
	       (!fstat(file->fd, &status) && (uint64_t)status.st_size > file->size);
}

void file_close(struct file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

const char *file_temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");
	return folder && *folder ? folder : "/tmp";
}

int file_open_temporary(void)
{
	char *path = concat(file_temporary_folder(), "/fluoro-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	free(path);
	return fd;
}

mode_t file_mode_like(const char *source)
{
	struct stat status;
	if (stat(source, &status))
		return 0600;
	if (status.st_mode & S_IROTH)
		return 0666;
	return status.st_mode & S_IRGRP && status.st_gid == getegid() ? 0660 : 0600;
}

void file_restrict(int fd, mode_t mode)
{
	struct stat status;
	mode_t excess = (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH) & ~mode;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_mode & excess)
		fchmod(fd, status.st_mode & ACCESSPERMS & ~excess);
}

bool is_same_file(const char *path, const struct stat *other)
{
	struct stat file;
	return !stat(path, &file) && file.st_dev == other->st_dev && file.st_ino == other->st_ino;
}
