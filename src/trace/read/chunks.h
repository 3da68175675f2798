/* Finds and loads the chunks of a trace file; format/chunk.h has the layout. Each chunk carries a
 * magic number and checksums, so after damage the reader can search for the next good one. */
#pragma once

#include <zstd.h>

#include "base/file.h"
#include "base/memory.h"
#include "format/pack.h"

struct chunk {
	uint64_t offset;
	struct chunk_header header; /* in the host's byte order */
};

struct chunk_file {
	struct file file;
	bool swapped; /* the writer's byte order is not ours */
	ZSTD_DCtx *zstd;
	byte_vec stored;
	struct packer packer;
	void *packer_memory;
};

static inline uint64_t chunk_end(const struct chunk *chunk)
{
	return chunk->offset + sizeof chunk->header + chunk->header.stored_size;
}

/* Whether a valid header is at `offset`, with all of its payload in the file. */
bool chunk_at(const struct chunk_file *chunks, uint64_t offset, struct chunk *out);
/* The first such chunk that starts in [from, limit). */
bool chunk_search(const struct chunk_file *chunks, uint64_t from, uint64_t limit,
		  struct chunk *out);
/* False if the payload is damaged. A live chunk, the raw block that a self-recording program left,
 * is packed here: `chunk` becomes an events chunk, with no slots if the block was free. */
bool chunk_load(struct chunk_file *chunks, struct chunk *chunk, byte_vec *payload);
void chunk_file_close(struct chunk_file *chunks);
/* For one that only borrows its file. */
void chunk_file_free_buffers(struct chunk_file *chunks);
