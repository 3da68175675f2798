/* The back end for FLUORO_OUTPUT, where a program records itself. Its blocks are mapped from the
 * trace file, so a crash loses none of them. A thread packs its own full block, appends the result
 * to the file, and uses the block again. With thousands of threads, that would use up the mappings
 * that a process may have; further blocks are then in plain memory, and are saved at exit. */
#include "format/control.h"
#include "format/pack.h"
#include "runtime/buffer/file_names.h"
#include "runtime/buffer/output.h"
#include "runtime/buffer/output_descriptor.h"
#include "runtime/buffer/pool.h"
#include "runtime/patch/loader.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

enum {
	/* Each thread's block takes room in the file, and most threads record little. */
	FIRST_BLOCK_SLOTS = 252,
	HELD_LIMIT = 64,
	RETRY_NS = 100000000,
	SECOND_NAMES_LIMIT = 100000,
	/* A block in the file costs two mappings, so together they take an eighth at most. */
	MAPPINGS_PER_BLOCK_IN_FILE = 16,
	USUAL_MAPPING_LIMIT = 65530,
};

/* One block, followed by the memory for packing it. The buffer is held while the block has a hole,
 * which an interrupted event may yet fill. */
struct file_buffer {
	struct thread_buffer base;
	struct thread_block block;
	struct packer packer;
	bool in_file;
	_Alignas(uint64_t) uint8_t memory[]; /* the packer's, then the chunk's payload */
};

static struct backend backend;
static struct output_head *head;
static uint32_t held_count, buffer_count, in_file_limit;
static uint32_t failed, failed_at_ms;
static bool was_forked;

static bool prepare(struct thread_buffer *base)
{
	struct file_buffer *buffer = (struct file_buffer *)base;
	struct slot *slots = buffer_slots(base, 0);
	buffer->block =
		(struct thread_block){ (struct block_info *)slots - 1, slots, base->capacity, 0 };
	packer_init(&buffer->packer, base->capacity, buffer->memory);
	buffer->in_file = load_relaxed(&buffer_count) < in_file_limit;
	if (buffer->in_file && !output_map_block(base->capacity, (uint8_t *)base))
		return false;
	if (fetch_add(&buffer_count, 1) == in_file_limit)
		process_warn(
			"with so many", "threads",
			"some lose their latest events if the program ends other than by exit; "
			"use 'fluoro record', or raise vm.max_map_count",
			0);
	return true;
}

/* Packs, writes and zeroes the block. False if it has a hole and `despite_holes` is not set. */
static bool flush(struct file_buffer *buffer, bool despite_holes)
{
	struct block_info *info = buffer->block.info;
	struct chunk_header header = chunk_header_for(info);
	struct pack_column columns[PACK_COLUMN_COUNT];
	header.slots = MIN(info->used, buffer->block.capacity);
	packer_begin(&buffer->packer, info->ticks);
	if (despite_holes)
		packer_add_all(&buffer->packer, buffer->block.slots, header.slots);
	else if (packer_add(&buffer->packer, buffer->block.slots, header.slots) < header.slots)
		return false;
	packer_finish(&buffer->packer, &header, columns);
	uint8_t *payload = buffer->memory + packer_memory_size(buffer->block.capacity),
		*end = payload;
	for (size_t i = 0; i < PACK_COLUMN_COUNT; end += columns[i++].size)
		memcpy(end, columns[i].data, columns[i].size);
	if (!output_append(header, payload, header.size))
		wide_count_add(backend.dropped, header.events);
	store_release(&info->state, BLOCK_FREE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memset(buffer->block.slots, 0, (size_t)header.slots * SLOT_SIZE);
	return true;
}

static void give(const struct thread_block *block)
{
	struct file_buffer *buffer = (struct file_buffer *)(block->slots + block->capacity);
	pool_thread_is_ending |= block->info->last;
	store_release(&buffer->base.owner, 0);
	bool flushed = flush(buffer, false);
	fetch_add(&held_count, !flushed);
	store_release(&buffer->base.state, flushed ? BUFFER_FREE : BUFFER_HELD);
}

static bool owner_is_gone(const struct file_buffer *buffer)
{
	const struct block_info *info = buffer->block.info;
	return load_acquire(&info->state) == BLOCK_OPEN && info->tid &&
	       sys(SYS_tgkill, info->pid, info->tid, 0) == -ESRCH;
}

static bool reclaim_held(struct file_buffer *buffer)
{
	if (!compare_swap(&buffer->base.state, BUFFER_HELD, BUFFER_BUSY))
		return false;
	bool flushed =
		flush(buffer, load_relaxed(&held_count) > HELD_LIMIT || owner_is_gone(buffer));
	if (flushed)
		fetch_add(&held_count, UINT32_MAX);
	else
		store_release(&buffer->base.state, BUFFER_HELD);
	return flushed;
}

static bool reclaim(struct thread_buffer *base)
{
	struct file_buffer *buffer = (struct file_buffer *)base;
	if (reclaim_held(buffer))
		return true;
	/* A thread that runs traced code after its last destructor leaves an open block behind. */
	if (!buffer_take_from_dead_owner(base))
		return false;
	buffer->block.info->used = slots_filled(buffer->block.slots, base->capacity);
	return flush(buffer, true);
}

static uint32_t now_ms(void)
{
	return (uint32_t)(clock_monotonic_ns() >> 20);
}

static bool take(struct thread_block *out, bool first)
{
	uint32_t capacity = first ? FIRST_BLOCK_SLOTS : BLOCK_SLOTS;
	size_t size = sizeof(struct file_buffer) + packer_memory_size(capacity) +
		      packer_output_size(capacity);
	struct file_buffer *buffer = (struct file_buffer *)pool_claim(
		&(struct buffer_spec){ 1, capacity, size, prepare, reclaim });
	failed = !buffer;
	if (!buffer) {
		failed_at_ms = now_ms();
		return false;
	}
	store_release(&buffer->base.owner, pool_thread_is_ending ? (uint32_t)sys(SYS_gettid) : 0);
	*out = buffer->block;
	return true;
}

static bool may_have_blocks(void)
{
	return !failed || now_ms() - failed_at_ms > RETRY_NS >> 20;
}

static void warn(const char *message)
{
	output_append((struct chunk_header){ .type = CHUNK_WARNING }, message,
		      text_length(message));
	startup_say(message);
}

static void report_pause(bool paused, uint64_t ticks)
{
	uint8_t payload[CONTROL_SIZE_LIMIT];
	struct control_event event = { paused ? CONTROL_PAUSE : CONTROL_RESUME, process.number,
				       ticks, 0 };
	output_append((struct chunk_header){ .type = CHUNK_CONTROL }, payload,
		      (size_t)(control_store(payload, event) - payload));
}

static uint32_t describe(const struct object *object, const struct image *image, const char *path)
{
	struct object named = *object;
	uint32_t *last_id = &head->session.function_ids;
	uint64_t identity = file_names_identity(object, image, path);
	if (file_names_recall(identity))
		return file_names_recall(identity);
	if (load_relaxed(last_id) + (uint64_t)object->function_count >= FUNCTION_ID_LIMIT) {
		process_warn("not tracing", path, "the trace has run out of function ids", 0);
		return 0;
	}
	named.first_id = fetch_add(last_id, object->function_count) + 1;
	if (file_names_write(&named, image, path))
		file_names_remember(identity, named.first_id);
	return named.first_id;
}

static void join(uint32_t number, bool forked)
{
	pool_forget();
	pool_own_buffer = NULL;
	held_count = buffer_count = 0;
	was_forked = forked;
	output_add_member(number);
}

/* A second copy of the names, far from the first, survives damage to that part of the file. */
static void write_names_again(const struct object *object, const struct image *image,
			      const char *path)
{
	if (object->function_count <= SECOND_NAMES_LIMIT)
		file_names_write(object, image, path);
}

static void save_blocks_in_memory(void)
{
	BLOCK_SIGNALS_IN_SCOPE();
	for (struct thread_buffer *base = load_acquire(&pool_buffers); base; base = base->next)
		if (!((struct file_buffer *)base)->in_file &&
		    load_acquire(&base->state) != BUFFER_FREE)
			output_copy_block(base->capacity, (const uint8_t *)base);
}

static void finish(void)
{
	save_blocks_in_memory();
	if (!process.in_trace)
		startup_say("nothing was recorded: the program has no sleds; build it with 'fluoro "
			    "cc'");
	else if (!was_forked)
		loader_each(write_names_again);
}

struct backend *file_backend_open(const char *pattern)
{
	head = output_open(pattern);
	if (!head)
		return NULL;
	char limit[16];
	in_file_limit = (sys_read_text("/proc/sys/vm/max_map_count", limit, sizeof limit)
				 ? (uint32_t)text_number(limit)
				 : USUAL_MAPPING_LIMIT) /
			MAPPINGS_PER_BLOCK_IN_FILE;
	process.hook_more = descriptor_guard;
	backend = (struct backend){
		.session = &head->session,
		.dropped = &head->header.dropped,
		.take = take,
		.give = give,
		.may_have_blocks = may_have_blocks,
		.describe = describe,
		.warn = warn,
		.join = join,
		.report_pause = report_pause,
		.finish = finish,
	};
	return &backend;
}
