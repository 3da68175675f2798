#include "runtime/sys/sys.h"

#include <signal.h>
#include <sys/stat.h>

enum { KERNEL_SIGNAL_SET_SIZE = _NSIG / 8 };

size_t sys_page_size;

int sys_open(const char *path, int flags)
{
	return (int)sys(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_LARGEFILE | O_NOCTTY,
			0600);
}

void sys_close(int fd)
{
	if (fd >= 0)
		sys(SYS_close, fd);
}

bool sys_status(int fd, struct file_status *out)
{
	struct statx status = { 0 };
	long result =
		sys(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_SIZE, &status);
	*out = (struct file_status){ status.stx_ino, status.stx_size, S_ISREG(status.stx_mode) };
	return result == 0;
}

const char *sys_error_text(long error)
{
	const char *reason = strerrordesc_np ? strerrordesc_np((int)-error) : NULL;
	return reason ? reason : "unknown error";
}

struct text sys_path_start(const char *path, char *buffer, size_t capacity)
{
	struct text text = text_in(buffer, capacity);
	long length = *path == '/' ? 0 : sys(SYS_getcwd, buffer, capacity);
	if (length > 0) {
		text.at += length - 1;
		text_add(&text, "/");
	}
	return text;
}

bool sys_read_text(const char *path, char *text, size_t capacity)
{
	int fd = sys_open(path, O_RDONLY);
	if (fd < 0)
		return false;
	long size = sys(SYS_read, fd, text, capacity - 1);
	sys_close(fd);
	text[MAX(size, 0)] = '\0';
	return size > 0;
}

void *sys_map(void *address, size_t size, int protection, int flags, int fd, uint64_t offset)
{
#ifdef SYS_mmap2
	long result = sys(SYS_mmap2, address, size, protection, flags, fd, offset / SMALLEST_PAGE);
#else
	long result = sys(SYS_mmap, address, size, protection, flags, fd, offset);
#endif
	return sys_failed(result) ? NULL : (void *)result;
}

void *sys_allocate(size_t size)
{
	return sys_map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool sys_allocate_once(void *table, size_t size)
{
	void **pointer = table, *memory = load_acquire(pointer) ? NULL : sys_allocate(size);
	if (memory && !compare_swap(pointer, NULL, memory))
		sys_unmap(memory, size);
	return load_acquire(pointer);
}

void sys_unmap(const void *address, size_t size)
{
	if (address)
		sys(SYS_munmap, address, size);
}

void *sys_grow(void *array, uint32_t *capacity, size_t item_size)
{
	size_t size = *capacity * item_size, count = MAX(2 * (size_t)*capacity, 256);
	long grown = array ? sys(SYS_mremap, array, size, 2 * size, MREMAP_MAYMOVE)
			   : (long)sys_allocate(count * item_size);
	if (!grown || sys_failed(grown))
		return NULL;
	*capacity = (uint32_t)count;
	return (void *)grown;
}

long sys_protect(uintptr_t start, size_t size, int protection)
{
	uintptr_t first_page = start & -sys_page_size;
	return sys(SYS_mprotect, first_page, start + size - first_page, protection);
}

uint64_t sys_limit(int resource)
{
	uint64_t limits[2] = { UINT64_MAX, UINT64_MAX };
	sys(SYS_prlimit64, 0, resource, NULL, limits);
	return limits[0];
}

bool sys_readable(uintptr_t address, size_t size)
{
	/* The kernel reads the mask before it rejects the request, so EFAULT means unreadable. */
	const int invalid_request = -1;
	if (address < SMALLEST_PAGE || address + size < address)
		return false;
	for (uintptr_t page = address & -(uintptr_t)SMALLEST_PAGE; page < address + size;
	     page += SMALLEST_PAGE)
		if (sys(SYS_rt_sigprocmask, invalid_request, page, NULL, KERNEL_SIGNAL_SET_SIZE) ==
		    -EFAULT)
			return false;
	return true;
}

void sys_sleep_us(unsigned microseconds)
{
	sys(SYS_nanosleep, SYS_TIME_US(microseconds), NULL);
}

void signals_block(struct signal_mask *saved)
{
	/* If the stack is about to overflow, make it do so while the program's handler can run. */
	enum { STACK_NEEDED = 1024 };
	(void)*((volatile char *)__builtin_frame_address(0) - STACK_NEEDED);
	struct signal_mask all;
	__builtin_memset(&all, 0xff, sizeof all);
	sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, saved, KERNEL_SIGNAL_SET_SIZE);
}

void signals_restore(const struct signal_mask *saved)
{
	sys(SYS_rt_sigprocmask, SIG_SETMASK, saved, NULL, KERNEL_SIGNAL_SET_SIZE);
}

void signals_discard(int signal)
{
	struct signal_mask one = { { 1UL << (signal - 1) } };
	sys(SYS_rt_sigtimedwait, &one, NULL, SYS_TIME_US(0), KERNEL_SIGNAL_SET_SIZE);
}
