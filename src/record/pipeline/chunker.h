/* The chunker is the pipeline's last stage. It packs consecutive runs of one thread into a chunk,
 * and writes that to the trace after the names that it needs. Each worker has its own, and
 * packs and compresses without the workers' lock. */
#pragma once

#include "record/pipeline/run.h"
#include "record/session/objects.h"

struct chunker {
	struct objects *objects;
	struct packer packer;
	void *packer_memory;
	struct compressor compressor;
	struct chunk_header header; /* has no slots while there is no chunk */
	uint32_t stored;            /* slots that the packer was given */
};

void chunker_init(struct chunker *chunker, struct objects *objects);
/* Adds to the current chunk if the run continues it, and otherwise begins another. Unless
 * `despite_holes`, it stops at a hole. Returns how many slots it took. */
uint32_t chunker_add(struct chunker *chunker, const struct slot_run *run, bool despite_holes);
void chunker_flush(struct chunker *chunker);
/* The run's slots are those of a checkpoint. */
void chunker_checkpoint(struct chunker *chunker, const struct slot_run *run);
void chunker_free(struct chunker *chunker);
