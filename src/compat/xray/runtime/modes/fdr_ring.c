#include "compat/xray/runtime/modes/fdr_ring.h"

#include "compat/xray/runtime/modes/log_file.h"
#include "runtime/sys/sys.h"

enum { VERSION = 5, TYPE = 1, SIZE_LIMIT = 1 << 30 };

static uint8_t *memory;
static size_t stride;
static uint32_t capacity, count;
static uint32_t oldest;
static uint8_t header[LOG_HEADER_SIZE];
static bool has_header;

bool fdr_ring_create(uint64_t buffer_size, uint64_t buffer_count)
{
	if (buffer_size > SIZE_LIMIT || buffer_count > SIZE_LIMIT)
		return false;
	capacity = (uint32_t)buffer_size;
	count = (uint32_t)buffer_count;
	stride = (size_t)align_up(sizeof(struct fdr_buffer) + capacity, 64);
	oldest = 0;
	has_header = false;
	memory = count <= SIZE_MAX / stride ? sys_allocate(count * stride) : NULL;
	return memory;
}

void fdr_ring_destroy(void)
{
	sys_unmap(memory, count * stride);
	memory = NULL;
}

static struct fdr_buffer *buffer_at(uint32_t index)
{
	return (struct fdr_buffer *)(memory + index % count * stride);
}

void fdr_ring_clear(void)
{
	for (uint32_t i = 0; i < count; i++)
		if (buffer_at(i)->turn)
			*buffer_at(i) = (struct fdr_buffer){ 0 };
}

static struct fdr_buffer *take_oldest(void)
{
	for (uint32_t tries = 0; tries < count; tries++) {
		uint32_t index;
		do
			index = load_relaxed(&oldest);
		while (!compare_swap(&oldest, index, (index + 1) % count));
		struct fdr_buffer *buffer = buffer_at(index);
		if (compare_swap(&buffer->taken, 0, 1)) {
			buffer->turn++;
			buffer->successor = NULL;
			return buffer;
		}
	}
	return NULL;
}

void fdr_ring_release(struct fdr_buffer *buffer)
{
	store_release(&buffer->taken, 0);
}

struct fdr_buffer *fdr_ring_exchange(struct fdr_buffer *full)
{
	struct fdr_buffer *empty = take_oldest();
	if (!full)
		return empty;
	full->successor = empty;
	full->successor_turn = empty ? empty->turn : 0;
	fdr_ring_release(full);
	return empty ? empty : take_oldest();
}

static XRayBuffer with_extents(struct fdr_buffer *buffer, uint64_t extent)
{
	fdr_put_metadata(buffer->extents, FDR_EXTENTS, extent, 0);
	return (XRayBuffer){ buffer->extents, FDR_METADATA_SIZE + (size_t)buffer->size };
}

/* Made once, so that the buffers and the file give the same clock rate. */
static const uint8_t *made_header(void)
{
	if (!has_header)
		log_header_fill(VERSION, TYPE, capacity, header);
	has_header = true;
	return header;
}

XRayBuffer fdr_ring_next(XRayBuffer previous)
{
	if (!previous.Data)
		return (XRayBuffer){ made_header(), sizeof header };
	uint32_t age = 0;
	if (previous.Data != header) {
		uint32_t index =
			(uint32_t)((size_t)((const uint8_t *)previous.Data - memory) / stride);
		age = (index + count - oldest) % count + 1;
	}
	for (; age < count; age++) {
		struct fdr_buffer *buffer = buffer_at(oldest + age);
		if (buffer->size)
			return with_extents(buffer, buffer->size);
	}
	return (XRayBuffer){ NULL, 0 };
}

static struct fdr_buffer *successor_of(const struct fdr_buffer *buffer)
{
	struct fdr_buffer *next = buffer->successor;
	return next && next->turn == buffer->successor_turn && !next->written ? next : NULL;
}

/* A thread's buffers go out as one, because llvm-xray does not keep several in order. */
static bool write_thread(struct log_file *file, struct fdr_buffer *first)
{
	uint64_t extent = first->size;
	for (const struct fdr_buffer *next = first; (next = successor_of(next));)
		extent += next->size - FDR_OWNER_SIZE;
	XRayBuffer head = with_extents(first, extent);
	bool done = log_file_append(file, head.Data, head.Size);
	first->written = true;
	for (struct fdr_buffer *next = first; done && (next = successor_of(next));) {
		done = log_file_append(file, next->records + FDR_OWNER_SIZE,
				       next->size - FDR_OWNER_SIZE);
		next->written = true;
	}
	return done;
}

bool fdr_ring_write(void)
{
	struct log_file file;
	bool done = log_file_create(&file) && log_file_append(&file, made_header(), sizeof header);
	for (uint32_t age = 0; done && age < count; age++) {
		struct fdr_buffer *buffer = buffer_at(oldest + age);
		if (buffer->size && !buffer->written)
			done = write_thread(&file, buffer);
	}
	return done;
}
