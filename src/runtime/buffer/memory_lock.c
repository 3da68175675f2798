#include "runtime/buffer/memory_lock.h"

#include <sys/resource.h>

#include "format/api.h"
#include "runtime/buffer/arena_map.h"
#include "runtime/sys/sys.h"

/* A process can have a copy that is linked in and a preloaded one, which then does the recording.
 */
enum { RUNTIME_COPIES = 2 };

struct memory_range memory_of_runtime(void)
{
	struct memory_range all = memory_bounds();
	return (struct memory_range){ (uintptr_t)align_up(all.start, sys_page_size),
				      all.end & -sys_page_size };
}

static void unlock(struct memory_range range)
{
	sys(SYS_munlock, range.start, range.end - range.start);
}

void memory_unlock_runtime(void)
{
	unlock(memory_of_runtime());
	arena_map_unlock();
}

/* `spared` is in rising order. Errors are ignored, as mlockall does for pages that it cannot load.
 */
static void lock_range(struct memory_range range, const struct memory_range *spared, int flags)
{
	for (size_t i = 0; i <= RUNTIME_COPIES; i++) {
		uintptr_t end = i < RUNTIME_COPIES ? MIN(range.end, spared[i].start) : range.end;
		if (range.start < end)
			sys(SYS_mlock2, range.start, end - range.start,
			    flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
		range.start = i < RUNTIME_COPIES ? MAX(range.start, spared[i].end) : 0;
	}
}

/* Each line of the file begins with "START-END ", in hexadecimal. */
static void lock_mappings(int maps, const struct memory_range *spared, int flags)
{
	char text[512] = "";
	uintptr_t bounds[2] = { 0 };
	size_t field = 0;
	for (long size; (size = sys(SYS_read, maps, text, sizeof text)) > 0;) {
		for (const char *at = text; at < text + size; at++) {
			if (*at == '\n') {
				lock_range((struct memory_range){ bounds[0], bounds[1] }, spared,
					   flags);
				field = bounds[0] = bounds[1] = 0;
			} else if (*at == '-' || *at == ' ') {
				field++;
			} else if (field < COUNT_OF(bounds)) {
				bounds[field] =
					bounds[field] << 4 |
					(uintptr_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
			}
		}
	}
}

/* Does what mlockall would have done, if only the runtime took the process past the limit. */
static long lock_without(const struct memory_range *spared, int flags)
{
	char pages[32];
	if (!sys_read_text("/proc/self/statm", pages, sizeof pages))
		return -ENOMEM;
	uint64_t size = text_number(pages) * sys_page_size;
	for (size_t i = 0; i < RUNTIME_COPIES; i++)
		size -= spared[i].end - spared[i].start;
	int maps = size <= sys_limit(RLIMIT_MEMLOCK) ? sys_open("/proc/self/maps", O_RDONLY) : -1;
	if (maps < 0)
		return -ENOMEM;
	long error = flags & MCL_FUTURE ? sys(SYS_mlockall, flags & ~MCL_CURRENT) : 0;
	if (!error)
		lock_mappings(maps, spared, flags);
	sys_close(maps);
	return error;
}

/* The copy that is recording is reached as the public API reaches it. */
static long lock_current(int flags)
{
	struct memory_range own = memory_of_runtime(), other = { 0 };
	fluoro_forward(API_TRIM_BUFFERS, &other);
	other = other.start == own.start ? (struct memory_range){ 0 } : other;
	bool own_first = own.start < other.start;
	const struct memory_range spared[] = { own_first ? own : other, own_first ? other : own };
	long error = sys(SYS_mlockall, flags);
	error = error == -ENOMEM ? lock_without(spared, flags) : error;
	if (!error) {
		unlock(own);
		fluoro_forward(API_UNLOCK_BUFFERS, NULL);
	}
	return error;
}

__attribute__((weak, visibility("default"))) int mlockall(int flags)
{
	long error = flags & MCL_CURRENT ? lock_current(flags) : sys(SYS_mlockall, flags);
	if (error)
		errno = (int)-error;
	return error ? -1 : 0;
}
