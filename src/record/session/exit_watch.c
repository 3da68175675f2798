#include "record/session/exit_watch.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The recorder needs its descriptors for the traced libraries first. */
enum { WATCH_LIMIT = 256 };

/* The kernel's struct pidfd_info, which older headers lack. */
struct exit_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t status;
};

#define GET_EXIT_INFO _IOWR(0xff, 11, struct exit_info)
enum { INFO_HAS_EXIT = 8 };

void exit_watch_add(struct exit_watch *watch, uint32_t pid)
{
	if (watch->descriptors.count >= WATCH_LIMIT || map_get(&watch->descriptors, pid))
		return;
	long fd = syscall(SYS_pidfd_open, pid, 0);
	if (fd >= 0)
		map_put(&watch->descriptors, pid, (uint64_t)fd + 1);
}

bool exit_watch_take(struct exit_watch *watch, uint32_t pid, int *status)
{
	int fd = (int)map_take(&watch->descriptors, pid) - 1;
	struct exit_info info = { .mask = INFO_HAS_EXIT };
	if (fd < 0)
		return false;
	bool known = !ioctl(fd, GET_EXIT_INFO, &info) && info.mask & INFO_HAS_EXIT;
	close(fd);
	*status = info.status;
	return known;
}

void exit_watch_free(struct exit_watch *watch)
{
	map_each (entry, &watch->descriptors)
		close((int)entry->value - 1);
	map_free(&watch->descriptors);
}
