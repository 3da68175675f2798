#include "runtime/buffer/arena_map.h"

#include <sys/shm.h>

#include "runtime/buffer/memory_lock.h"
#include "runtime/buffer/shared_view.h"
#include "runtime/process.h"
#include "runtime/sys/sys.h"

enum {
	ALL_BLOCKS = (1 << EXTENT_BLOCKS) - 1,
	/* Added to an extent's users while it is being unmapped. */
	UNMAPPING = 1 << 30,
	/* Enough for most programs, so that a library which is opened later needs no mapping. */
	SKIPPED_STEP = 64 << 10,
};

static struct arena *arena;
static uint32_t extent_count;
static uint32_t extents_seen; /* none past these has ever been mapped */
static bool closed;
static struct view header, skipped, captures, anchors[ARENA_SEGMENT_COUNT];
static struct extent_view {
	struct view view;
	uint32_t users;     /* threads that have a block here, or are claiming one */
	uint32_t populated; /* a bit for each block whose pages are mapped */
} extents[ARENA_EXTENT_LIMIT];

static long map_extent(uint32_t index)
{
	uint32_t segment = arena_segment_of(index);
	for (uint32_t seen; (seen = load_relaxed(&extents_seen)) <= index;)
		compare_swap(&extents_seen, seen, index + 1);
	/* The program may have made the mlockall system call by itself. */
	if (view_is_locked(&anchors[segment]))
		memory_unlock_runtime();
	long error = view_derive(&extents[index].view, &anchors[segment],
				 (size_t)(index - arena_segment_start(segment)) * EXTENT_SIZE,
				 EXTENT_SIZE);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (load_relaxed(&closed))
		view_retire_anyway(&extents[index].view);
	return error;
}

/* A segment that does not fit in the program's limits is done without, as are the larger ones. */
static long attach_segments(void)
{
	long error = 0;
	extent_count = 0;
	for (uint32_t i = 0;
	     !error && extent_count < arena->block_count / EXTENT_BLOCKS && i < ARENA_SEGMENT_COUNT;
	     i++) {
		uint32_t end = MIN(arena_segment_start(i + 1), arena->block_count / EXTENT_BLOCKS);
		error = view_attach(&anchors[i], arena->segments[i],
				    (size_t)(end - extent_count) * EXTENT_SIZE, sys_page_size);
		extent_count = error ? extent_count : end;
	}
	if (!extent_count)
		return error;
	error = arena->filtering ? view_attach(&skipped, arena->skipped_segment, ARENA_SKIPPED_SIZE,
					       SKIPPED_STEP)
				 : 0;
	if (!error && arena->capturing)
		error = view_attach(&captures, arena->capture_segment, sizeof(struct capture_table),
				    sizeof(struct capture_table));
	/* These are for a program that will not be allowed to map more. */
	for (uint32_t i = 0; !error && i < arena_segment_start(1); i++)
		error = map_extent(i);
	return error;
}

struct arena *arena_map_open(uint64_t id, uint32_t block_count, long *error)
{
	arena_map_close();
	size_t size = (size_t)align_up(sizeof *arena, sys_page_size);
	*error = view_attach(&header, (uint32_t)id, size, size);
	if (*error)
		return NULL;
	arena = (struct arena *)header.start;
	closed = false;
	for (uint32_t i = 0; i < extents_seen; i++)
		extents[i] = (struct extent_view){ .view = { extents[i].view.start, EXTENT_SIZE,
							     extents[i].view.state ? VIEW_RETIRED
										   : VIEW_NONE } };
	if (arena->magic != ARENA_MAGIC || arena->block_count != block_count)
		*error = arena->magic >> 8 == ARENA_MAGIC >> 8 ? -EPROTO : -EINVAL;
	else
		*error = attach_segments();
	if (*error)
		arena_map_close();
	return *error ? NULL : arena;
}

const uint32_t *arena_map_skipped(uint32_t last_id)
{
	size_t size = (size_t)align_up(last_id * SKIP_BITS / 8 + 1, SKIPPED_STEP);
	return size <= ARENA_SKIPPED_SIZE && view_grow(&skipped, size)
		       ? (const uint32_t *)skipped.start
		       : NULL;
}

const struct capture_table *arena_map_captures(void)
{
	return (const struct capture_table *)captures.start;
}

/* The lowest free block is the likeliest to be cached. */
static bool claim_bit(uint32_t index, uint32_t *block)
{
	for (uint32_t taken; ~(taken = load_relaxed(&arena->taken[index])) & ALL_BLOCKS;) {
		*block = (uint32_t)__builtin_ctz(~taken);
		if (compare_swap(&arena->taken[index], taken, taken | 1U << *block))
			return true;
	}
	return false;
}

static long claim_in(uint32_t index, struct thread_block *out, bool *fresh)
{
	struct extent_view *extent = &extents[index];
	uint32_t block;
	long error = fetch_add(&extent->users, 1) >= UNMAPPING ? -EAGAIN
		     : view_is_shared(&extent->view)           ? 0
							       : map_extent(index);
	if (error || !claim_bit(index, &block)) {
		fetch_add(&extent->users, UINT32_MAX);
		return error ? error : -EAGAIN;
	}
	*out = (struct thread_block){ extent_info(extent->view.start, block),
				      extent_slots(extent->view.start, block), BLOCK_SLOTS, index };
	if (*fresh)
		*fresh = !(load_relaxed(&extent->populated) >> block & 1);
	if (*fresh)
		__atomic_fetch_or(&extent->populated, 1U << block, __ATOMIC_RELAXED);
	return 0;
}

long arena_map_claim(struct thread_block *out, bool *fresh)
{
	long error = -EAGAIN;
	for (int mapped = true; mapped >= false; mapped--) {
		uint32_t end =
			mapped ? MIN(load_relaxed(&extents_seen), extent_count) : extent_count;
		for (uint32_t i = 0; error == -EAGAIN && i < end; i++)
			if (~load_relaxed(&arena->taken[i]) & ALL_BLOCKS &&
			    (!mapped || view_is_shared(&extents[i].view)))
				error = claim_in(i, out, fresh);
	}
	return error == -EAGAIN && extent_count < arena->block_count / EXTENT_BLOCKS ? -ENOMEM
										     : error;
}

void arena_map_leave(const struct thread_block *block)
{
	fetch_add(&extents[block->extent].users, UINT32_MAX);
}

void arena_map_forked(void)
{
	for (uint32_t i = 0; i < extents_seen; i++)
		extents[i].users = extents[i].populated = 0;
}

/* Whether an event that a signal handler interrupted may yet be written to a closed block. */
static bool may_have_hole(char *extent)
{
	for (uint32_t block = 0; block < EXTENT_BLOCKS; block++) {
		const struct block_info *info = extent_info(extent, block);
		if (load_acquire(&info->state) == BLOCK_CLOSED && info->process == process.number &&
		    slots_have_hole(extent_slots(extent, block), MIN(info->used, BLOCK_SLOTS)))
			return true;
	}
	return load_acquire(&arena->holes_given_up);
}

void arena_map_trim(void)
{
	for (uint32_t i = 0; i < load_relaxed(&extents_seen); i++) {
		struct extent_view *extent = &extents[i];
		if (!view_is_shared(&extent->view) || !compare_swap(&extent->users, 0, UNMAPPING))
			continue;
		if (!may_have_hole(extent->view.start)) {
			view_unmap(&extent->view);
			extent->populated = 0;
		}
		fetch_add(&extent->users, (uint32_t)-UNMAPPING);
	}
}

static void each_view(void (*visit)(struct view *view))
{
	for (uint32_t i = 0; i < load_relaxed(&extents_seen); i++)
		visit(&extents[i].view);
	for (uint32_t i = 0; i < ARENA_SEGMENT_COUNT; i++)
		visit(&anchors[i]);
	visit(&skipped);
	visit(&captures);
	visit(&header);
}

void arena_map_unlock(void)
{
	each_view(view_unlock);
}

void arena_map_close(void)
{
	store_relaxed(&closed, true);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	arena_map_trim();
	each_view(view_retire);
}
