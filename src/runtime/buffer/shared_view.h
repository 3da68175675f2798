/* A view is a mapping of part of a System V segment, at a multiple of BLOCK_SPAN. shmat maps only
 * whole segments, so a view is made with mremap, which copies a shared mapping when it is given an
 * old size of 0. Emulators lack that, and there a segment stays attached whole.
 *
 * A new view is not locked, even after mlockall, unless its anchor is. Failures are negated error
 * numbers. Safe in a signal handler. */
#pragma once

#include "format/common.h"

enum view_state {
	VIEW_NONE,
	VIEW_SHARED,
	VIEW_WHOLE,    /* all of the segment, as shmat gave it */
	VIEW_BORROWED, /* a part of such a view */
	VIEW_RETIRED,  /* private zeros; the next mapping takes their place */
};

struct view {
	char *start;
	size_t size;
	uint32_t state;
};

/* Maps the first `size` bytes of a segment. The whole must fit in the limits for a moment. */
long view_attach(struct view *view, uint32_t id, size_t segment_size, size_t size);
/* Maps another part of the segment that `anchor` is the start of. Threads may race to do so. */
long view_derive(struct view *view, const struct view *anchor, size_t offset, size_t size);
/* Makes it at least that large. It may move. */
bool view_grow(struct view *view, size_t size);
bool view_is_locked(const struct view *view);
void view_unlock(struct view *view);
void view_unmap(struct view *view);
/* Replaces it in one step, so that a thread which is still using it never finds a gap. */
void view_retire(struct view *view);
/* For a thread that was deriving the view while another retired it or its anchor. Shared pages may
 * then be left at its address, whatever its state says. */
void view_retire_anyway(struct view *view);

static inline bool view_is_shared(const struct view *view)
{
	uint32_t state = load_acquire(&view->state);
	return state != VIEW_NONE && state != VIEW_RETIRED;
}
