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

bool proc_shares_namespace(pid_t pid, const char *kind);
/* Joins the process's IPC namespace, if that is another. */
bool proc_share_ipc(pid_t pid, struct error *err);

bool proc_peek(pid_t pid, uint64_t address, void *out, size_t size);
/* Writes to read-only pages too, and so needs the process to be traced. */
bool proc_poke(pid_t pid, uint64_t address, const void *data, size_t size);
