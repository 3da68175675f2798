#include "trace/read/chunks.h"

bool chunk_at(const struct chunk_file *chunks, uint64_t offset, struct chunk *out)
{
	struct chunk_header *header = &out->header;
	out->offset = offset;
	if (!file_read(&chunks->file, offset, sizeof *header, header) ||
	    memcmp(header->magic, CHUNK_MAGIC, sizeof header->magic) != 0 ||
	    le32toh(header->header_checksum) != chunk_header_checksum(header))
		return false;
	chunk_header_swap(header);
	return chunk_end(out) <= chunks->file.size;
}

bool chunk_search(const struct chunk_file *chunks, uint64_t from, uint64_t limit, struct chunk *out)
{
	const size_t magic_size = sizeof out->header.magic;
	uint8_t window[16384];
	limit = MIN(limit, chunks->file.size);
	for (; from < limit; from += sizeof window - magic_size + 1) {
		size_t size = (size_t)MIN(sizeof window, chunks->file.size - from);
		if (!file_read(&chunks->file, from, size, window))
			continue;
		for (const uint8_t *at = window;
		     (at = memmem(at, size - (size_t)(at - window), CHUNK_MAGIC, magic_size)); at++)
			if (chunk_at(chunks, from + (uint64_t)(at - window), out))
				return true;
	}
	return false;
}

static void swap_block_info(struct block_info *info)
{
	uint32_t *fields[] = { &info->state, &info->stream, &info->process, &info->pid,
			       &info->tid };
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		*fields[i] = __builtin_bswap32(*fields[i]);
	info->position = __builtin_bswap64(info->position);
	info->ticks = __builtin_bswap64(info->ticks);
}

static bool load_live(struct chunk_file *chunks, struct chunk *chunk, byte_vec *payload)
{
	struct chunk_header *header = &chunk->header;
	uint32_t capacity = header->slots;
	uint64_t offset = live_block_offset(chunk_end(chunk), header->position, capacity);
	size_t size = sizeof(struct block_info) + (size_t)capacity * SLOT_SIZE;
	if (capacity > BLOCK_SLOTS || offset < chunk->offset || offset > chunk_end(chunk))
		return false;
	vec_reserve(&chunks->stored, size);
	if (!file_read(&chunks->file, offset, size, chunks->stored.items))
		return false;
	struct block_info *info = (void *)chunks->stored.items;
	const struct slot *slots = (const void *)(info + 1);
	/* A running program may have emptied the block while it was being read. */
	struct block_info after;
	if (!file_read(&chunks->file, offset, sizeof after, &after) ||
	    memcmp(info, &after, sizeof after) != 0)
		info->state = BLOCK_FREE;
	if (chunks->swapped)
		swap_block_info(info);
	if (!chunks->packer_memory) {
		chunks->packer_memory = xcalloc(1, packer_memory_size(BLOCK_SLOTS));
		packer_init(&chunks->packer, BLOCK_SLOTS, chunks->packer_memory);
	}

	struct chunk_header packed = chunk_header_for(info);
	struct pack_column columns[PACK_COLUMN_COUNT];
	packed.slots = info->state == BLOCK_FREE ? 0 : slots_filled(slots, capacity);
	packed.stored_size = header->stored_size;
	packer_begin(&chunks->packer, info->ticks);
	packer_add_all(&chunks->packer, slots, packed.slots);
	packer_finish(&chunks->packer, &packed, columns);
	for (size_t i = 0; i < PACK_COLUMN_COUNT; i++)
		bytes_append(payload, columns[i].data, columns[i].size);
	*header = packed;
	return true;
}

bool chunk_load(struct chunk_file *chunks, struct chunk *chunk, byte_vec *payload)
{
	const struct chunk_header *header = &chunk->header;
	payload->count = 0;
	if (header->type == CHUNK_LIVE)
		return load_live(chunks, chunk, payload);
	if (header->size > CHUNK_SIZE_LIMIT || header->stored_size > CHUNK_SIZE_LIMIT)
		return false;
	byte_vec *stored = header->codec == CODEC_NONE ? payload : &chunks->stored;
	vec_reserve(stored, header->stored_size);
	if (!file_read(&chunks->file, chunk->offset + sizeof *header, header->stored_size,
		       stored->items) ||
	    checksum(stored->items, header->stored_size) != header->payload_checksum)
		return false;
	if (header->codec == CODEC_NONE) {
		payload->count = header->stored_size;
		return true;
	}
	if (!chunks->zstd)
		chunks->zstd = ZSTD_createDCtx();
	vec_reserve(payload, header->size);
	payload->count = header->size;
	return header->codec == CODEC_ZSTD &&
	       ZSTD_decompressDCtx(chunks->zstd, payload->items, header->size, stored->items,
				   header->stored_size) == header->size;
}

void chunk_file_close(struct chunk_file *chunks)
{
	file_close(&chunks->file);
	chunk_file_free_buffers(chunks);
}

void chunk_file_free_buffers(struct chunk_file *chunks)
{
	ZSTD_freeDCtx(chunks->zstd);
	vec_free(&chunks->stored);
	free(chunks->packer_memory);
}
