#include "runtime/buffer/shared_view.h"

#include <sys/shm.h>

#include "format/slot.h"
#include "runtime/sys/sys.h"

#define ALIGNMENT MAX(BLOCK_SPAN, (size_t)SHMLBA)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

enum {
	/* The most address space that is taken for a moment, on the way to a distant offset. */
	LONGEST_HOP = 4 << 20,
	/* The most that a segment may take if it has to stay attached whole. */
	WHOLE_LIMIT = sizeof(void *) < 8 ? 64 << 20 : 1 << 30,
};

/* The advice does shared memory no harm, and the kernel refuses it for locked pages. */
static bool is_locked(const char *start)
{
	return sys(SYS_madvise, start, sys_page_size, MADV_DONTNEED) == -EINVAL;
}

static long duplicate(const char *source, size_t size, const char *place)
{
	return sys(SYS_mremap, source, 0, size, MREMAP_MAYMOVE | (place ? MREMAP_FIXED : 0), place);
}

/* Cuts a mapping of `size` + ALIGNMENT bytes down to its aligned part. */
static char *align_room(uintptr_t room, size_t size)
{
	char *start = (char *)(uintptr_t)align_up(room, ALIGNMENT);
	size_t before = (uintptr_t)start - room;
	if (before)
		sys_unmap((char *)room, before);
	sys_unmap(start + size, ALIGNMENT - before);
	return start;
}

/* Makes the view a copy of the mapping at `source`. Threads that race agree on one address, and map
 * the same pages there. */
static long copy_into(struct view *view, const char *source, size_t size)
{
	if (!load_acquire(&view->start)) {
		long room = duplicate(source, size + ALIGNMENT, NULL);
		if (sys_failed(room))
			return room;
		char *start = align_room((uintptr_t)room, size);
		view->size = size;
		if (!compare_swap(&view->start, NULL, start))
			sys_unmap(start, size);
	}
	long result = duplicate(source, size, view->start);
	if (sys_failed(result))
		return result;
	view->size = size;
	store_release(&view->state, VIEW_SHARED);
	return 0;
}

/* After mlockall(MCL_FUTURE), shmat would bring all of a segment into memory, so for that one call
 * pages are locked only as they are touched. Without MCL_CURRENT, no other mapping is changed. */
static long attach_unpopulated(uint32_t id)
{
	unsigned char resident = 0;
	char *probe = sys_map(NULL, sys_page_size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	bool locked = probe && is_locked(probe);
	if (locked)
		sys(SYS_mincore, probe, sys_page_size, &resident);
	sys_unmap(probe, sys_page_size);
	if (resident & 1)
		sys(SYS_mlockall, MCL_FUTURE | MCL_ONFAULT);
	long address = sys(SYS_shmat, id, NULL, 0);
	if (resident & 1)
		sys(SYS_mlockall, MCL_FUTURE);
	return address;
}

static long attach_whole(struct view *view, uint32_t id, size_t size)
{
	char *room = size > WHOLE_LIMIT
			     ? NULL
			     : sys_map(NULL, size + ALIGNMENT, PROT_NONE, ANONYMOUS, -1, 0);
	if (!room)
		return -ENOMEM;
	char *start = align_room((uintptr_t)room, size);
	long result = sys(SYS_shmat, id, start, SHM_REMAP);
	if (sys_failed(result)) {
		sys_unmap(start, size);
		return result;
	}
	sys(SYS_madvise, start, size, MADV_DONTDUMP);
	*view = (struct view){ start, size, VIEW_WHOLE };
	return 0;
}

long view_attach(struct view *view, uint32_t id, size_t segment_size, size_t size)
{
	long address = attach_unpopulated(id);
	if (sys_failed(address))
		return address;
	char *whole = (char *)address;
	if (is_locked(whole))
		sys(SYS_munlock, whole, segment_size);
	sys(SYS_madvise, whole, segment_size, MADV_DONTDUMP); /* copies inherit this */
	long error = copy_into(view, whole, size);
	sys(SYS_shmdt, whole);
	return error ? attach_whole(view, id, segment_size) : 0;
}

long view_derive(struct view *view, const struct view *anchor, size_t offset, size_t size)
{
	if (anchor->state == VIEW_WHOLE) {
		view->start = anchor->start + offset;
		store_release(&view->state, VIEW_BORROWED);
		return 0;
	}
	char *source = anchor->start;
	for (size_t longest = LONGEST_HOP; offset;) {
		size_t hop = MIN(offset, longest);
		long reach = duplicate(source, hop + sys_page_size, NULL);
		if (reach == -ENOMEM && longest > size) {
			longest = size;
			continue;
		}
		if (source != anchor->start)
			sys_unmap(source, sys_page_size);
		if (sys_failed(reach))
			return reach;
		sys_unmap((char *)reach, hop);
		source = (char *)reach + hop;
		offset -= hop;
	}
	long error = copy_into(view, source, size);
	if (source != anchor->start)
		sys_unmap(source, sys_page_size);
	return error;
}

bool view_grow(struct view *view, size_t size)
{
	if (!view_is_shared(view) || size <= view->size)
		return view_is_shared(view);
	long start = sys(SYS_mremap, view->start, view->size, size, MREMAP_MAYMOVE);
	if (!sys_failed(start))
		*view = (struct view){ (char *)start, size, VIEW_SHARED };
	return !sys_failed(start);
}

bool view_is_locked(const struct view *view)
{
	return view->state == VIEW_SHARED && is_locked(view->start);
}

void view_unlock(struct view *view)
{
	if (view->state == VIEW_SHARED || view->state == VIEW_WHOLE)
		sys(SYS_munlock, view->start, view->size);
}

void view_unmap(struct view *view)
{
	if (view->state != VIEW_SHARED)
		return;
	/* In this order, a child that is forked meanwhile never maps over an address in other use.
	 */
	char *start = view->start;
	store_release(&view->state, VIEW_NONE);
	store_release(&view->start, NULL);
	sys_unmap(start, view->size);
}

void view_retire(struct view *view)
{
	if (view->state != VIEW_NONE && view->state != VIEW_RETIRED)
		view_retire_anyway(view);
}

void view_retire_anyway(struct view *view)
{
	if (view->state == VIEW_BORROWED)
		*view = (struct view){ 0 };
	if (!view->start)
		return;
	/* They start as one page, which is all that a program's locked memory has to make room for.
	 */
	char *zeros = sys_map(NULL, sys_page_size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	if (!zeros)
		return;
	if (is_locked(zeros))
		sys(SYS_munlock, zeros, sys_page_size);
	if (sys_failed(sys(SYS_mremap, zeros, sys_page_size, view->size,
			   MREMAP_MAYMOVE | MREMAP_FIXED, view->start)))
		sys_unmap(zeros, sys_page_size);
	else
		store_release(&view->state, VIEW_RETIRED);
}
