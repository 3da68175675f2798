/* System calls for the runtime, made directly. libc's wrappers would set errno, be cancellation
 * points, use vector registers, or lead into a sanitizer that has not started yet. Failures are
 * negated error numbers. Safe in a signal handler. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "runtime/sys/libc.h"
#include "runtime/sys/text.h"
#include "target.h"

#define SYS_PAD(number, a, b, c, d, e, f, ...)                                                     \
	target_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* sys(SYS_name, arguments...) gives a negated error number on failure. */
#define sys(...) SYS_PAD(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* A time below one second, as the kernel's old timespec, which 32-bit CPUs take too. */
#define SYS_TIME_US(microseconds) ((long[]){ 0, 1000 * (long)(microseconds) })

#ifdef SYS_fcntl64
#define SYS_FCNTL SYS_fcntl64
#else
#define SYS_FCNTL SYS_fcntl
#endif

enum { SMALLEST_PAGE = 4096 };

extern size_t sys_page_size; /* set by startup_keep */

static inline bool sys_failed(long result)
{
	return result < 0 && result > -4096;
}

struct file_status {
	uint64_t inode, size;
	bool regular;
};

/* Returns a descriptor or a negated error number. */
int sys_open(const char *path, int flags);
void sys_close(int fd); /* does nothing if the open failed */
bool sys_status(int fd, struct file_status *out);
/* The text for a negated error number. */
const char *sys_error_text(long error);
/* Starts an absolute form of `path`: the text holds the working directory if `path` is relative. */
struct text sys_path_start(const char *path, char *buffer, size_t capacity);
/* Reads a small file into a string. False if it cannot be read. */
bool sys_read_text(const char *path, char *text, size_t capacity);
/* NULL on failure. */
void *sys_map(void *address, size_t size, int protection, int flags, int fd, uint64_t offset);
/* Zeroed, private memory, or NULL. */
void *sys_allocate(size_t size);
/* The same for `*table` if that is NULL; threads may race. Large tables are made so, on first use,
 * because static ones would count against the limits of every program. */
bool sys_allocate_once(void *table, size_t size);
void sys_unmap(const void *address, size_t size);
/* Doubles an array, or creates it if it is NULL. Returns its new address, or NULL on failure. */
void *sys_grow(void *array, uint32_t *capacity, size_t item_size);
/* Changes every page that the range touches. */
long sys_protect(uintptr_t start, size_t size, int protection);
uint64_t sys_limit(int resource);
bool sys_readable(uintptr_t address, size_t size);
void sys_sleep_us(unsigned microseconds);

struct signal_mask {
	unsigned long words[128 / 8 / sizeof(long)];
};

void signals_block(struct signal_mask *saved);
void signals_restore(const struct signal_mask *saved);
/* Removes a pending signal, such as SIGPIPE, that a failed write of the runtime's has raised. */
void signals_discard(int signal);

#define BLOCK_SIGNALS_IN_SCOPE()                                                                   \
	struct signal_mask saved_mask __attribute__((cleanup(signals_restore)));                   \
	signals_block(&saved_mask)
