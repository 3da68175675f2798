#include "record/pipeline/pipeline.h"

enum {
	/* A reader that wants a time window decodes at most about this many slots ahead of it. */
	CHECKPOINT_SLOTS = 4 * (CHUNK_SLOT_LIMIT / BLOCK_SLOTS) * BLOCK_SLOTS,
	/* A thread with this many gets one at its end, so that later windows can pass over it. */
	LAST_CHECKPOINT_SLOTS = BLOCK_SLOTS,
};

struct stream {
	struct thinning thinning;
	struct tracker tracker;
	uint64_t since_checkpoint, ticks;
};

static struct stream *stream_of(struct outlet *outlet, uint32_t number)
{
	if (!map_get(&outlet->streams, number))
		map_put(&outlet->streams, number, (uintptr_t)xcalloc(1, sizeof(struct stream)));
	return map_get_pointer(&outlet->streams, number);
}

void outlet_adopt(struct outlet *outlet, const struct run *checkpoint)
{
	if (outlet->flight) {
		flight_adopt(outlet->flight, checkpoint);
		return;
	}
	tracker_adopt(&stream_of(outlet, checkpoint->owner->stream)->tracker, &outlet->tracking,
		      checkpoint);
	chunker_checkpoint(&outlet->chunker, checkpoint);
}

static void write_checkpoint(struct outlet *outlet, struct stream *stream,
			     const struct block_info *owner)
{
	slot_vec slots = { 0 };
	if (!tracker_is_exact(&stream->tracker, &outlet->tracking))
		return;
	tracker_checkpoint(&stream->tracker, outlet->journal, owner->process, stream->ticks,
			   &slots);
	chunker_checkpoint(&outlet->chunker,
			   &(struct run){ owner, stream->tracker.position, stream->ticks,
					  slots.items, (uint32_t)slots.count, 0 });
	stream->since_checkpoint = 0;
	vec_free(&slots);
}

static void track(struct outlet *outlet, struct stream *stream, const struct run *run)
{
	if (stream->tracker.inexact || !run->span)
		return;
	tracker_add(&stream->tracker, &outlet->tracking, run);
	stream->ticks = outlet->chunker.packer.ticks;
	stream->since_checkpoint += run->count;
	if (stream->since_checkpoint >= CHECKPOINT_SLOTS + stream->tracker.shadow.frames.count * 64)
		write_checkpoint(outlet, stream, run->owner);
}

void outlet_add(struct outlet *outlet, struct run *run, bool despite_holes)
{
	struct stream *stream = stream_of(outlet, run->owner->stream);
	/* The packer finds a hole by itself, which saves the usual case a pass over the slots. */
	bool packs_first = !outlet->thinner && !outlet->flight;
	if (packs_first)
		run->span = run->count = chunker_add(&outlet->chunker, run, despite_holes);
	else if (!despite_holes)
		run->span = run->count = slots_before_hole(run->slots, run->count);
	if (outlet->governor)
		governor_count(outlet->governor, run);
	struct run kept =
		outlet->thinner ? thinner_apply(outlet->thinner, &stream->thinning, run) : *run;
	if (outlet->flight) {
		flight_add(outlet->flight, &kept);
		return;
	}
	if (!packs_first)
		chunker_add(&outlet->chunker, &kept, true);
	track(outlet, stream, &kept);
}

static void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	vec_free(&stream->thinning.shadow.frames);
	tracker_free(&stream->tracker);
	free(stream);
}

void outlet_end_stream(struct outlet *outlet, const struct block_info *owner)
{
	struct stream *stream =
		(struct stream *)(uintptr_t)map_take(&outlet->streams, owner->stream);
	if (outlet->flight)
		flight_end_stream(outlet->flight, owner->stream);
	else if (stream && owner->last && stream->since_checkpoint >= LAST_CHECKPOINT_SLOTS)
		write_checkpoint(outlet, stream, owner);
	stream_free(stream);
}

void outlet_free(struct outlet *outlet)
{
	for (size_t i = 0; i < outlet->streams.capacity; i++)
		stream_free((struct stream *)(uintptr_t)outlet->streams.entries[i].value);
	map_free(&outlet->streams);
	tracking_free(&outlet->tracking);
	chunker_free(&outlet->chunker);
}
