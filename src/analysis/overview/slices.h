/* A slice is one box on the timeline of `fluoro view`. A long call has a slice of its own. Short
 * calls absorb their callees, and neighbouring ones are merged into a run: one slice that is named
 * after the function with most of its time. */
#pragma once

#include "base/memory.h"

enum slice_flag {
	SLICE_SEVERAL = 1, /* a run of calls that follow each other */
	SLICE_MIXED = 2,   /* of more than one function */
	SLICE_INHERITED = 4,
	SLICE_CUT = 8,
	SLICE_END_UNSEEN = 16,
	SLICE_VALUE = 32,      /* has an argument, or is a mark or span with a value */
	SLICE_MERGEABLE = 128, /* short, with no slice inside it, and so free to join a run */
};

/* A run may last this many times the resolution. */
enum { RUN_RESOLUTIONS = 4 };

struct slice {
	uint64_t start, end;
	uint64_t busy;  /* end - start, without suspensions and the gaps in a run */
	uint64_t calls; /* with the callees that have no slice of their own */
	uint64_t value; /* an argument; for a run, the lead of `function` in slice_join's vote */
	uint32_t function;
	uint16_t depth;
	uint16_t height; /* how far those callees reach below it */
	uint8_t flags;
	uint8_t level; /* selects its resolution; see overview.c */
};

/* In the order in which they ended, so that a call follows its callees. */
typedef VEC(struct slice) slice_vec;

static ALWAYS_INLINE uint64_t slice_lead(const struct slice *slice)
{
	return slice->flags & SLICE_SEVERAL ? slice->value : slice->busy;
}

/* Names the run by a Boyer-Moore majority vote, weighted by time. A function that has over half of
 * the run's time always wins. */
static ALWAYS_INLINE void slice_join(struct slice *run, const struct slice *next)
{
	uint64_t lead = slice_lead(run), other = slice_lead(next);
	bool same = run->function == next->function;
	run->value = same ? lead + other : MAX(lead, other) - MIN(lead, other);
	run->function = other > lead ? next->function : run->function;
	run->flags = (uint8_t)(SLICE_MERGEABLE | SLICE_SEVERAL | (same ? 0 : SLICE_MIXED) |
			       ((run->flags | next->flags) & SLICE_MIXED));
	run->end = next->end;
	run->busy += next->busy;
	run->calls += next->calls;
	run->height = MAX(run->height, next->height);
}

/* Appends `next` to the `count` slices, which must have room for it, and returns the new count. If
 * it is shorter than `resolution`, it absorbs its callees and may join the run before it. Feeding
 * slices through again at a coarser resolution makes them fewer. */
static ALWAYS_INLINE size_t slices_add(struct slice *slices, size_t count, struct slice next,
				       uint64_t resolution)
{
	if (next.end - next.start < resolution && !(next.flags & SLICE_MERGEABLE)) {
		size_t first = count;
		while (first && slices[first - 1].depth > next.depth &&
		       slices[first - 1].flags & SLICE_MERGEABLE)
			first--;
		if (!first || slices[first - 1].depth <= next.depth) {
			next.flags |= SLICE_MERGEABLE;
			for (; count > first; count--) {
				next.calls += slices[count - 1].calls;
				next.height =
					MAX(next.height, (uint16_t)(slices[count - 1].height + 1));
			}
		}
	}
	if (count && next.flags & slices[count - 1].flags & SLICE_MERGEABLE &&
	    slices[count - 1].depth == next.depth &&
	    (next.end - slices[count - 1].start) / RUN_RESOLUTIONS < resolution) {
		slice_join(&slices[count - 1], &next);
		return count;
	}
	slices[count] = next;
	return count + 1;
}
