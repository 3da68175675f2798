/* Turns the columns of a chunk into the bytes that a trace stores. It touches nothing but itself,
 * so each thread that has one can compress while another writes. */
#pragma once

#include <zstd.h>

#include "base/memory.h"
#include "format/pack.h"

struct compressor {
	ZSTD_CCtx *general, *for_times, *for_numbers;
	/* If set, columns are cut into pieces that take little time, and it is called after each.
	 */
	void (*between_pieces)(void);
	byte_vec output; /* room for the chunk's header, then its stored payload */
};

void compressor_init(struct compressor *compressor);
/* `header` has the columns' size, and gets their codec and stored size. */
void compressor_columns(struct compressor *compressor, struct chunk_header *header,
			const struct pack_column *columns, size_t count);
/* The same for the events in a packer, which `header` is then about. */
void compressor_events(struct compressor *compressor, struct chunk_header *header,
		       struct packer *packer);
void compressor_free(struct compressor *compressor);
