#include "record/session/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int open_entry(pid_t pid, const char *name, int flags)
{
	char path[128];
	snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
	return open(path, flags | O_CLOEXEC);
}

char *proc_read(pid_t pid, const char *name, size_t *size)
{
	int fd = open_entry(pid, name, O_RDONLY);
	byte_vec text = { 0 };
	uint8_t part[4096];
	ssize_t count = -1;
	while (fd >= 0 && (count = read(fd, part, sizeof part)) > 0)
		bytes_append(&text, part, (size_t)count);
	int cause = errno;
	if (fd >= 0)
		close(fd);
	if (size)
		*size = text.count;
	vec_push(&text, '\0');
	if (count < 0)
		vec_free(&text);
	errno = cause;
	return (char *)text.items;
}

const char *proc_field(const char *status, const char *field)
{
	char *start = concat("\n", field, ":", NULL);
	const char *found = status ? strstr(status, start) : NULL;
	found = found ? found + strlen(start) : "";
	free(start);
	return found + strspn(found, " \t");
}

long proc_number(const char *status, const char *field, unsigned column)
{
	char *at = (char *)proc_field(status, field);
	long number = strtol(at, &at, 10);
	for (; column && *at == '\t'; column--)
		number = strtol(at, &at, 10);
	return number;
}

static struct mapping parse_mapping(char *line)
{
	struct mapping mapping = { .start = strtoull(line, &line, 16) };
	mapping.end = strtoull(line + 1, &line, 16);
	mapping.executable = line[strlen(" rw")] == 'x';
	mapping.offset = strtoull(line + strlen(" rwxp"), &line, 16);
	line += 1 + strcspn(line + 1, " "); /* the device */
	mapping.inode = strtoull(line, &line, 10);
	mapping.path = xstrdup(line + strspn(line, " "));
	return mapping;
}

bool proc_mappings(pid_t pid, mapping_vec *out, struct error *err)
{
	char *text = proc_read(pid, "maps", NULL), *rest;
	if (!text && errno == ENOENT)
		return fail(err, ERROR_OS, "there is no process %d", pid);
	if (!text)
		return fail(err, ERROR_OS,
			    "no permission to look into process %d: it belongs to another user, "
			    "has more privileges, or made itself undumpable; run as root or with "
			    "CAP_SYS_PTRACE",
			    pid);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		vec_push(out, parse_mapping(line));
	free(text);
	return out->count ||
	       fail(err, ERROR_OS, "process %d has ended, or is a kernel thread", pid);
}

void mappings_free(mapping_vec *mappings)
{
	vec_each (mapping, mappings)
		free(mapping->path);
	vec_free(mappings);
}

static ino_t namespace_of(pid_t pid, const char *kind)
{
	char path[64];
	struct stat link = { 0 };
	snprintf(path, sizeof path, "/proc/%d/ns/%s", pid, kind);
	stat(path, &link);
	return link.st_ino;
}

bool proc_shares_namespace(pid_t pid, const char *kind)
{
	return !namespace_of(pid, kind) || namespace_of(pid, kind) == namespace_of(getpid(), kind);
}

bool proc_share_ipc(pid_t pid, struct error *err)
{
	if (proc_shares_namespace(pid, "ipc"))
		return true;
	int fd = open_entry(pid, "ns/ipc", O_RDONLY);
	bool joined = fd >= 0 && !setns(fd, CLONE_NEWIPC);
	if (fd >= 0)
		close(fd);
	return joined || fail(err, ERROR_OS,
			      "process %d is in another IPC namespace, as in a container; run as "
			      "root, or inside it",
			      pid);
}

bool proc_peek(pid_t pid, uint64_t address, void *out, size_t size)
{
	return process_vm_readv(pid, &(struct iovec){ out, size }, 1,
				&(struct iovec){ (void *)(uintptr_t)address, size }, 1,
				0) == (ssize_t)size;
}

bool proc_poke(pid_t pid, uint64_t address, const void *data, size_t size)
{
	int fd = open_entry(pid, "mem", O_WRONLY);
	bool written = fd >= 0 && pwrite(fd, data, size, (off_t)address) == (ssize_t)size;
	if (fd >= 0)
		close(fd);
	return written;
}
