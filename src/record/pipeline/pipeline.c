#include "record/pipeline/pipeline.h"

enum {
	/* A reader that wants a time window decodes at most about this many slots ahead of it. */
	CHECKPOINT_SLOTS = 4 * (CHUNK_SLOT_LIMIT / BLOCK_SLOTS) * BLOCK_SLOTS,
	/* A thread with this many gets one at its end, so that later windows can pass over it. */
	LAST_CHECKPOINT_SLOTS = BLOCK_SLOTS,
};

struct chunker *pipeline_chunker(struct pipeline *pipeline)
{
	if (!worker_number())
		return &pipeline->chunker;
	struct chunker *chunker = &pipeline->more_chunkers[worker_number() - 1];
	if (!chunker->objects)
		chunker_init(chunker, pipeline->chunker.objects);
	return chunker;
}

void pipeline_adopt(struct pipeline *pipeline, const struct slot_run *checkpoint)
{
	struct recorded_stream *stream = stream_of(&pipeline->streams, checkpoint->owner);
	checkpoint_adopt(&pipeline->checkpointer, &stream->checkpoint, checkpoint);
	stream->ticks = checkpoint->ticks;
	if (!pipeline->flight)
		chunker_checkpoint(pipeline_chunker(pipeline), checkpoint);
}

static void write_checkpoint(struct pipeline *pipeline, struct recorded_stream *stream)
{
	struct checkpoint *point = &stream->checkpoint;
	if (!checkpoint_is_exact(&pipeline->checkpointer, point))
		return;
	slot_vec slots = checkpoint_slots(&pipeline->checkpointer, point, stream->ticks);
	chunker_checkpoint(pipeline_chunker(pipeline),
			   &(struct slot_run){ &point->owner, point->position, stream->ticks,
					       slots.items, (uint32_t)slots.count, 0 });
	stream->since_checkpoint = 0;
	vec_free(&slots);
}

static void follow(struct pipeline *pipeline, struct recorded_stream *stream,
		   const struct slot_run *run)
{
	if (stream->checkpoint.inexact || !run->span)
		return;
	checkpoint_advance(&pipeline->checkpointer, &stream->checkpoint, run);
	stream->ticks = pipeline_chunker(pipeline)->packer.ticks;
	stream->since_checkpoint += run->count;
	/* Deep stacks make large checkpoints, which must stay a small part of the trace. */
	if (stream->since_checkpoint >=
	    CHECKPOINT_SLOTS + checkpoint_depth(&pipeline->checkpointer, &stream->checkpoint) * 64)
		write_checkpoint(pipeline, stream);
}

/* During --delay, only the open calls are followed. The stream then begins with their checkpoint.
 */
static bool passes_over(struct pipeline *pipeline, struct recorded_stream *stream,
			const struct slot_run *run, uint64_t last_ticks)
{
	stream->is_due = last_ticks >= pipeline->begin_ticks;
	if (stream->is_due && stream->ticks)
		write_checkpoint(pipeline, stream);
	if (!stream->is_due && run->span && !stream->checkpoint.inexact) {
		checkpoint_advance(&pipeline->checkpointer, &stream->checkpoint, run);
		stream->ticks = run_last_ticks(run);
	}
	return !stream->is_due;
}

void pipeline_add(struct pipeline *pipeline, struct slot_run *run, bool despite_holes)
{
	struct recorded_stream *stream = stream_of(&pipeline->streams, run->owner);
	/* The packer finds a hole by itself, which saves the usual case a pass over the slots. */
	bool may_be_early = pipeline->begin_ticks && !stream->is_due;
	bool packs_first = pipeline_only_packs(pipeline) && !may_be_early;
	if (packs_first)
		run->span = run->count =
			chunker_add(pipeline_chunker(pipeline), run, despite_holes);
	else if (!despite_holes)
		run->span = run->count = slots_before_hole(run->slots, run->count);
	if (pipeline->overhead)
		overhead_count(pipeline->overhead, run);
	if (pipeline->flight)
		triggers_scan(&pipeline->flight->triggers, &stream->watched, run);
	struct slot_run kept = pipeline->call_filter ? call_filter_apply(pipeline->call_filter,
									 &stream->filtered, run)
						     : *run;
	if (pipeline->flight) {
		flight_add(pipeline->flight, stream, &kept);
		return;
	}
	if (may_be_early && passes_over(pipeline, stream, &kept, run_last_ticks(run)))
		return;
	if (!packs_first)
		chunker_add(pipeline_chunker(pipeline), &kept, true);
	follow(pipeline, stream, &kept);
}

/* Lets a reader of later times pass over the thread. The first thread of a process names it. */
static void mark_end(struct pipeline *pipeline, struct recorded_stream *stream)
{
	struct checkpoint *point = &stream->checkpoint;
	bool leaves_nothing = checkpoint_is_exact(&pipeline->checkpointer, point) &&
			      !checkpoint_depth(&pipeline->checkpointer, point) &&
			      point->owner.tid != point->owner.pid;
	struct chunk_header *last = &pipeline_chunker(pipeline)->header;
	if (leaves_nothing && last->slots && last->stream == point->owner.stream)
		last->flags |= CHUNK_ENDS_STREAM;
	if (stream->since_checkpoint >= LAST_CHECKPOINT_SLOTS)
		write_checkpoint(pipeline, stream);
}

void pipeline_end_calls(struct pipeline *pipeline, const struct block_info *owner, uint64_t ticks)
{
	struct recorded_stream *stream = map_get_pointer(&pipeline->streams, owner->stream);
	if (stream && pipeline->flight)
		flight_end_calls(pipeline->flight, stream, ticks);
}

void pipeline_end_stream(struct pipeline *pipeline, const struct block_info *owner)
{
	struct recorded_stream *stream = map_get_pointer(&pipeline->streams, owner->stream);
	if (stream && pipeline->flight) {
		flight_end_stream(pipeline->flight, stream);
	} else if (stream) {
		if (owner->last)
			mark_end(pipeline, stream);
		map_take(&pipeline->streams, owner->stream);
		stream_free(stream);
	}
}

void pipeline_free(struct pipeline *pipeline)
{
	map_each (entry, &pipeline->streams)
		stream_free(map_entry_pointer(entry));
	map_free(&pipeline->streams);
	if (pipeline->call_filter)
		live_engine_free(&pipeline->call_filter->live);
	checkpointer_free(&pipeline->checkpointer);
	chunker_free(&pipeline->chunker);
	for (size_t i = 0; i < COUNT_OF(pipeline->more_chunkers); i++)
		chunker_free(&pipeline->more_chunkers[i]);
}
