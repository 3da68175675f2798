#include "record/pipeline/chunker.h"

#include "record/pipeline/vector_pack.h"
#include "record/pipeline/workers.h"
#include "record/session/ticker.h"

void chunker_init(struct chunker *chunker, struct objects *objects)
{
	*chunker = (struct chunker){ .objects = objects,
				     .packer_memory =
					     xcalloc(1, packer_memory_size(CHUNK_SLOT_LIMIT)) };
	packer_init(&chunker->packer, CHUNK_SLOT_LIMIT, chunker->packer_memory);
	compressor_init(&chunker->compressor);
}

static void begin(struct chunker *chunker, const struct slot_run *run)
{
	chunker_flush(chunker);
	chunker->header = chunk_header_for(run->owner);
	chunker->header.position = run->position;
	chunker->stored = 0;
	packer_begin(&chunker->packer, run->ticks);
}

static bool continues(const struct chunker *chunker, const struct slot_run *run)
{
	const struct chunk_header *header = &chunker->header;
	return header->slots && header->stream == run->owner->stream &&
	       header->position + header->slots == run->position &&
	       chunker->stored + run->count <= CHUNK_SLOT_LIMIT &&
	       header->slots < UINT32_MAX - run->span &&
	       run->ticks - chunker->packer.first_ticks < LONG_PAUSE;
}

uint32_t chunker_add(struct chunker *chunker, const struct slot_run *run, bool despite_holes)
{
	uint32_t taken = run->count;
	if (!continues(chunker, run))
		begin(chunker, run);
	worker_unlock();
	if (despite_holes)
		for (uint32_t done = 0; done < run->count; done++)
			done += vector_pack(&chunker->packer, run->slots + done, run->count - done);
	else
		taken = vector_pack(&chunker->packer, run->slots, run->count);
	worker_lock();
	chunker->stored += taken;
	chunker->header.slots += run->span - (run->count - taken);
	return taken;
}

void chunker_flush(struct chunker *chunker)
{
	if (!chunker->header.slots)
		return;
	chunker->compressor.between_pieces = ticker_is_lent() ? ticker_poll : NULL;
	worker_unlock();
	compressor_events(&chunker->compressor, &chunker->header, &chunker->packer);
	worker_lock();
	objects_name_events(chunker->objects, &chunker->packer);
	trace_writer_events(chunker->objects->writer, chunker->header, &chunker->compressor);
	chunker->header.slots = 0;
	ticker_poll();
}

void chunker_checkpoint(struct chunker *chunker, const struct slot_run *run)
{
	begin(chunker, run);
	packer_add_all(&chunker->packer, run->slots, MIN(run->count, CHUNK_SLOT_LIMIT));
	objects_name_events(chunker->objects, &chunker->packer);
	trace_writer_checkpoint(chunker->objects->writer, chunker->header, &chunker->packer);
}

void chunker_free(struct chunker *chunker)
{
	free(chunker->packer_memory);
	compressor_free(&chunker->compressor);
}
