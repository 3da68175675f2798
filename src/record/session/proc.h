/* Reads what /proc says of another process: its status, mappings and namespaces. Also reads and
 * writes its memory. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/memory.h"

/* All of /proc/PID/NAME with a NUL after it, for the caller to free; NULL with errno set. */
char *proc_read(pid_t pid, const char *name, size_t *size);
/* What follows "FIELD:" in the text of a status file; empty if it is absent. */
const char *proc_field(const char *status, const char *field);
/* The number in that column of the field, counted from 0, or in its last. */
long proc_number(const char *status, const char *field, unsigned column);

typedef VEC(pid_t) pid_vec;

/* The numbers in a folder of /proc, in rising order: all processes, or the threads of one. */
pid_vec proc_list(void);
pid_vec proc_threads(pid_t pid);

enum thread_kind {
	THREAD_OF_PROGRAM,
	THREAD_OF_KERNEL, /* such as a worker of io_uring, which never runs the program's code */
	THREAD_ENDED,     /* or ending */
};

/* `state` gets the letter that ps shows, and may be NULL. */
enum thread_kind proc_thread_kind(pid_t pid, pid_t tid, char *state);
/* Once the main thread has ended, /proc shows a process's memory and files only under the id of
 * another thread. Returns such an id, or else `pid`. */
pid_t proc_live_thread(pid_t pid);
bool proc_descends_from(pid_t pid, pid_t ancestor);
/* A value from the auxiliary vector that the kernel gave the program, or 0. */
uint64_t proc_auxiliary(pid_t pid, uint64_t type);

/* Opens a path that a process can influence, for reading. Anything but a regular file is refused
 * before it is opened, since opening a device has effects. Returns the descriptor, or -1. */
int proc_open_regular(const char *path);
/* Where the open file that the process calls `name` is from here, so that debug files can be found
 * beside it. For the caller to free. */
char *proc_path_here(pid_t pid, const char *name, int fd);

struct mapping {
	uint64_t start, end, offset;
	uint64_t inode; /* for a System V segment, its id */
	bool executable;
	char *path;
};

typedef VEC(struct mapping) mapping_vec;

/* The error says what to do about a missing process or permission. */
bool proc_mappings(pid_t pid, mapping_vec *out, struct error *err);
void mappings_free(mapping_vec *mappings);

/* The inode of the namespace, or 0. */
uint64_t proc_namespace(pid_t pid, const char *kind);
bool proc_shares_namespace(pid_t pid, const char *kind);
/* Joins the process's IPC namespace, if that is another. An ordinary user can do so by way of the
 * user namespace of a rootless container, and joins that too. */
bool proc_share_ipc(pid_t pid, struct error *err);

bool proc_peek(pid_t pid, uint64_t address, void *out, size_t size);
/* Writes to read-only pages too, and so needs the process to be traced. */
bool proc_poke(pid_t pid, uint64_t address, const void *data, size_t size);
