#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_c_literalCompressionMode */
#include "trace/compressor.h"

enum { WORTH_COMPRESSING = 256, ZERO_RUN = 64, NUMBERS_LEVEL = -50, PIECE_SIZE = 32768 };

void compressor_init(struct compressor *compressor)
{
	*compressor = (struct compressor){ .general = ZSTD_createCCtx(),
					   .for_times = ZSTD_createCCtx(),
					   .for_numbers = ZSTD_createCCtx() };
	ZSTD_CCtx_setParameter(compressor->general, ZSTD_c_compressionLevel, 1);
	/* Times hardly repeat, but small ones are far more common. Searching for repeats is slow
	 * and gains nothing, so they get Huffman coding alone. */
	ZSTD_CCtx_setParameter(compressor->for_times, ZSTD_c_compressionLevel, ZSTD_minCLevel());
	ZSTD_CCtx_setParameter(compressor->for_times, ZSTD_c_literalCompressionMode,
			       ZSTD_ps_enable);
	/* Recorded numbers come too fast for more than a quick look for long repeats. */
	ZSTD_CCtx_setParameter(compressor->for_numbers, ZSTD_c_compressionLevel, NUMBERS_LEVEL);
}

static void add_frame(ZSTD_CCtx *zstd, const void *data, size_t size, byte_vec *output)
{
	size_t room = ZSTD_compressBound(size);
	vec_reserve(output, output->count + room);
	size_t stored = ZSTD_compress2(zstd, output->items + output->count, room, data, size);
	if (ZSTD_isError(stored))
		xmalloc_failed(room); /* the only error left when the room suffices */
	output->count += stored;
}

static void compress(struct compressor *compressor, ZSTD_CCtx *zstd, struct pack_column column)
{
	size_t piece = compressor->between_pieces ? PIECE_SIZE : column.size;
	for (size_t done = 0; done < column.size; done += piece) {
		add_frame(zstd, (const uint8_t *)column.data + done, MIN(piece, column.size - done),
			  &compressor->output);
		if (compressor->between_pieces)
			compressor->between_pieces();
	}
}

/* Times by the coarse clock are long runs of zeros, which a search for repeats does well on. */
static bool has_runs(struct pack_column times)
{
	static const uint8_t zeros[ZERO_RUN];
	return memmem(times.data, MIN(times.size, 4 * ZERO_RUN), zeros, ZERO_RUN);
}

/* Whether most extras are short payloads, as those of --args are without strings. */
static bool holds_numbers(const struct chunk_header *header, const struct pack_column *columns)
{
	size_t notes = columns[PACK_TIMES].size - header->events;
	return notes > header->events / 4 && columns[PACK_EXTRAS].size < notes * SLOT_TAG_OFFSET;
}

static ZSTD_CCtx *context_for(const struct compressor *compressor,
			      const struct chunk_header *header, const struct pack_column *columns,
			      size_t index)
{
	if (index == PACK_EXTRAS && holds_numbers(header, columns))
		return compressor->for_numbers;
	return index == PACK_TIMES && !has_runs(columns[index]) ? compressor->for_times
								: compressor->general;
}

void compressor_columns(struct compressor *compressor, struct chunk_header *header,
			const struct pack_column *columns, size_t count)
{
	byte_vec *output = &compressor->output;
	output->count = 0;
	vec_extend(output, sizeof *header);
	/* Readers take single segments of activity straight from the file. */
	bool plain = header->size < WORTH_COMPRESSING || header->type == CHUNK_ACTIVITY;
	header->codec = plain ? CODEC_NONE : CODEC_ZSTD;
	for (size_t i = 0; i < count; i++) {
		if (header->codec == CODEC_NONE)
			bytes_append(output, columns[i].data, columns[i].size);
		else if (columns[i].size)
			compress(compressor, context_for(compressor, header, columns, i),
				 columns[i]);
	}
	header->stored_size = (uint32_t)(output->count - sizeof *header);
}

void compressor_events(struct compressor *compressor, struct chunk_header *header,
		       struct packer *packer)
{
	struct pack_column columns[PACK_COLUMN_COUNT];
	packer_finish(packer, header, columns);
	compressor_columns(compressor, header, columns, PACK_COLUMN_COUNT);
}

void compressor_free(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->general);
	ZSTD_freeCCtx(compressor->for_times);
	ZSTD_freeCCtx(compressor->for_numbers);
	vec_free(&compressor->output);
}
