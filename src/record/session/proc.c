#include "record/session/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"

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

static pid_vec numbers_in(const char *path)
{
	pid_vec numbers = { 0 };
	DIR *folder = opendir(path);
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
		if (number)
			vec_push(&numbers, number);
	}
	if (folder)
		closedir(folder);
	return numbers;
}

pid_vec proc_list(void)
{
	return numbers_in("/proc");
}

pid_vec proc_threads(pid_t pid)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/task", pid);
	return numbers_in(path);
}

enum thread_kind proc_thread_kind(pid_t pid, pid_t tid, char *state)
{
	enum { FIELDS_TO_FLAGS = 6, EXITING = 0x4, IO_WORKER = 0x10, KERNEL_THREAD = 0x200000 };
	char name[64];
	snprintf(name, sizeof name, "task/%d/stat", tid);
	char *stat = proc_read(pid, name, NULL), *at = stat ? strrchr(stat, ')') : NULL;
	char letter = (char)(at && at[1] && at[2] ? at[2] : 'X');
	unsigned long flags = 0;
	at = letter == 'X' ? NULL : at + strlen(") S");
	for (size_t i = 0; at && i < FIELDS_TO_FLAGS; i++)
		flags = strtoul(at, &at, 10);
	free(stat);
	if (state)
		*state = letter;
	if (strchr("ZX", letter) || flags & EXITING)
		return THREAD_ENDED;
	return flags & (IO_WORKER | KERNEL_THREAD) ? THREAD_OF_KERNEL : THREAD_OF_PROGRAM;
}

pid_t proc_live_thread(pid_t pid)
{
	if (proc_thread_kind(pid, pid, NULL) != THREAD_ENDED)
		return pid;
	pid_vec threads = proc_threads(pid);
	pid_t live = pid;
	vec_each (tid, &threads)
		if (live == pid && proc_thread_kind(pid, *tid, NULL) == THREAD_OF_PROGRAM)
			live = *tid;
	vec_free(&threads);
	return live;
}

bool proc_descends_from(pid_t pid, pid_t ancestor)
{
	enum { DEPTH_LIMIT = 1024 };
	for (size_t depth = 0; pid > 0 && depth < DEPTH_LIMIT; depth++) {
		char *status = proc_read(pid, "status", NULL);
		pid = (pid_t)proc_number(status, "PPid", 0);
		free(status);
		if (pid == ancestor)
			return true;
	}
	return false;
}

uint64_t proc_auxiliary(pid_t pid, uint64_t type)
{
	size_t size;
	char *pairs = proc_read(pid, "auxv", &size);
	unsigned long pair[2], value = 0;
	for (size_t at = 0; pairs && !value && at + sizeof pair <= size; at += sizeof pair) {
		memcpy(pair, pairs + at, sizeof pair);
		value = pair[0] == type ? pair[1] : 0;
	}
	free(pairs);
	return value;
}

int proc_open_regular(const char *path)
{
	struct stat file;
	char again[32];
	int place = open(path, O_PATH | O_CLOEXEC);
	if (place < 0)
		return -1;
	snprintf(again, sizeof again, "/proc/self/fd/%d", place);
	int fd = !fstat(place, &file) && S_ISREG(file.st_mode)
			 ? open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			 : -1;
	close(place);
	return fd;
}

char *proc_path_here(pid_t pid, const char *name, int fd)
{
	struct stat file;
	char *inside = xasprintf("/proc/%d/root%s", pid, name);
	if (!fstat(fd, &file) && !is_same_file(name, &file) && is_same_file(inside, &file))
		return inside;
	free(inside);
	return xstrdup(name);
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
	enum { TRIES = 10 };
	char *text = NULL, *rest;
	/* The file is empty if the process has called exec since it was opened. */
	for (int i = 0; i < TRIES && (!i || (text && !*text)); i++) {
		free(text);
		text = proc_read(proc_live_thread(pid), "maps", NULL);
	}
	if (!text && (errno == ENOENT || errno == ESRCH))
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
	       fail(err, ERROR_OS, "process %d %s", pid,
		    proc_thread_kind(pid, pid, NULL) == THREAD_OF_KERNEL ? "is a kernel thread"
									 : "has ended");
}

void mappings_free(mapping_vec *mappings)
{
	vec_each (mapping, mappings)
		free(mapping->path);
	vec_free(mappings);
}

uint64_t proc_namespace(pid_t pid, const char *kind)
{
	char path[64];
	struct stat link = { 0 };
	snprintf(path, sizeof path, "/proc/%d/ns/%s", pid, kind);
	stat(path, &link);
	return link.st_ino;
}

bool proc_shares_namespace(pid_t pid, const char *kind)
{
	return !proc_namespace(pid, kind) ||
	       proc_namespace(pid, kind) == proc_namespace(getpid(), kind);
}

static bool join_namespace(pid_t pid, const char *name, int type)
{
	int fd = open_entry(pid, name, O_RDONLY);
	bool joined = fd >= 0 && !setns(fd, type);
	if (fd >= 0)
		close(fd);
	return joined;
}

bool proc_share_ipc(pid_t pid, struct error *err)
{
	pid_t thread = proc_live_thread(pid);
	bool joined = proc_shares_namespace(thread, "ipc") ||
		      join_namespace(thread, "ns/ipc", CLONE_NEWIPC) ||
		      (geteuid() && join_namespace(thread, "ns/user", CLONE_NEWUSER) &&
		       join_namespace(thread, "ns/ipc", CLONE_NEWIPC));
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
