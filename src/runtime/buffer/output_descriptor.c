#include "runtime/buffer/output_descriptor.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "runtime/patch/imports.h"
#include "runtime/sys/sys.h"

/* The kernel's table of descriptors is as long as the highest, and is copied by each fork. */
enum { HIGHEST_NUMBER = 1024 };

static const char *trace_path;
static int kept = -1;
static struct statx identity;

static bool read_identity(int fd, struct statx *out)
{
	return fd >= 0 && !sys(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_INO, out);
}

static bool is_trace(int fd)
{
	struct statx status = { 0 };
	return read_identity(fd, &status) && status.stx_ino == identity.stx_ino &&
	       status.stx_dev_major == identity.stx_dev_major &&
	       status.stx_dev_minor == identity.stx_dev_minor;
}

/* Moves a descriptor to just below the limit, if there is room. */
static int move_up(int fd)
{
	uint64_t end = MIN(sys_limit(RLIMIT_NOFILE), HIGHEST_NUMBER + 1);
	int moved = (int)sys(SYS_FCNTL, fd, F_DUPFD_CLOEXEC, end - 1);
	if (moved >= 0)
		sys_close(fd);
	return moved < 0 ? fd : moved;
}

void descriptor_keep(int fd, const char *path)
{
	trace_path = path;
	read_identity(fd, &identity);
	/* Past a low limit, it takes no descriptor from the program. No other thread runs yet. */
	uint64_t limits[2] = { 0, 0 };
	sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, limits);
	bool raised = limits[0] <= HIGHEST_NUMBER && limits[0] < limits[1] &&
		      !sys(SYS_prlimit64, 0, RLIMIT_NOFILE,
			   ((uint64_t[]){ limits[0] + 1, limits[1] }), NULL);
	kept = move_up(fd);
	if (raised)
		sys(SYS_prlimit64, 0, RLIMIT_NOFILE, limits, NULL);
}

int descriptor_get(void)
{
	for (;;) {
		int old = load_acquire(&kept);
		if (is_trace(old))
			return old;
		int fd = sys_open(trace_path, O_RDWR | O_APPEND | O_NONBLOCK);
		if (fd < 0)
			return fd;
		if (!is_trace(fd)) {
			sys_close(fd);
			return -ESTALE;
		}
		fd = move_up(fd);
		/* With the old number, it may be in use by another thread already. */
		if (compare_swap(&kept, old, fd) || fd == old)
			return fd;
		sys_close(fd);
	}
}

#define EACH_CONFINING(DO) DO(setuid) DO(seteuid) DO(setreuid) DO(setresuid) DO(setfsuid) DO(chroot)
/* Each of them takes at most three integers or pointers. */
#define DEFINE_CONFINING(name)                                                                     \
	static int (*real_##name)(long first, long second, long third);                            \
	static int hook_##name(long first, long second, long third)                                \
	{                                                                                          \
		descriptor_get();                                                                  \
		return real_##name(first, second, third);                                          \
	}
#define LIST(name) { #name, hook_##name, (void **)&real_##name },

EACH_CONFINING(DEFINE_CONFINING)

static int (*real_close_range)(unsigned first, unsigned last, int flags);
static void (*real_closefrom)(int first);

static int hook_close_range(unsigned first, unsigned last, int flags)
{
	unsigned spared = (unsigned)load_acquire(&kept);
	if (spared < first || spared > last || first == last || !is_trace((int)spared))
		return real_close_range(first, last, flags);
	if (first < spared && real_close_range(first, spared - 1, flags))
		return -1;
	return spared < last ? real_close_range(spared + 1, last, flags) : 0;
}

static void hook_closefrom(int first)
{
	int spared = load_acquire(&kept);
	for (; is_trace(spared) && first <= spared; first++)
		if (first != spared)
			sys_close(first);
	real_closefrom(first);
}

void descriptor_guard(void)
{
	static const struct import_hook hooks[] = { EACH_CONFINING(LIST) LIST(close_range)
							    LIST(closefrom) };
	imports_redirect(hooks, COUNT_OF(hooks));
}
