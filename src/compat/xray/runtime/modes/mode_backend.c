#include "compat/xray/runtime/modes/mode_backend.h"

#include "runtime/buffer/pool.h"
#include "runtime/events/thread.h"
#include "runtime/recording.h"
#include "runtime/sys/startup.h"

/* A thread normally uses one block. It needs more only while an event that a signal handler
 * interrupted has left a hole. When all the blocks are waiting for it, that event is dropped. */
enum { BUFFER_BLOCKS = 8 };

struct mode_block {
	struct block_info info;
	uint32_t fed;
	uint32_t dirty; /* slots to clear before the next use */
};

/* A buffer is held for as long as its thread records. A thread that finds its own buffer busy or
 * closed does not wait, because that means that the recording is over. */
struct mode_buffer {
	struct thread_buffer base;
	uint32_t pid;
	uint32_t is_late; /* its thread is past its last destructor, and will not give it back */
	uint32_t first, count; /* the ring of blocks that the stream has yet to read */
	struct mode_block blocks[BUFFER_BLOCKS];
	struct mode_stream stream;
	_Alignas(uint64_t) uint8_t sink_state[SINK_STATE_LIMIT];
};

static const struct mode_sink *sink;
static uint32_t recording; /* the process's number in it, or 0 if there is none */
static uint32_t pool_pid;

/* Feeds the blocks to the stream in order. It waits at a hole if at most `may_wait` are left. */
static void feed(struct mode_buffer *buffer, uint32_t may_wait)
{
	for (; buffer->count;
	     buffer->count--, buffer->first = (buffer->first + 1) % BUFFER_BLOCKS) {
		struct mode_block *block = &buffer->blocks[buffer->first];
		const struct slot *slots = buffer_slots(&buffer->base, buffer->first);
		bool is_closed = load_acquire(&block->info.state) == BLOCK_CLOSED;
		uint32_t used = is_closed ? block->info.used : slots_filled(slots, BLOCK_SLOTS);
		if (used)
			block->fed +=
				stream_feed(&buffer->stream, slots + block->fed, used - block->fed,
					    block->info.ticks, buffer->count > may_wait);
		if (block->fed < used)
			return;
	}
	buffer->first = 0;
}

static void finish(struct mode_buffer *buffer)
{
	feed(buffer, 0);
	stream_end(&buffer->stream);
}

static void give(const struct thread_block *block)
{
	struct mode_buffer *buffer = (struct mode_buffer *)pool_own_buffer;
	pool_thread_is_ending |= block->info->last;
	if (!compare_swap(&buffer->base.state, BUFFER_HELD, BUFFER_BUSY))
		return;
	block->info->state = BLOCK_CLOSED;
	((struct mode_block *)block->info)->dirty = block->info->used;
	if (block->info->last) {
		finish(buffer);
		store_relaxed(&buffer->base.owner, 0);
		pool_own_buffer = NULL;
	} else {
		feed(buffer, BUFFER_BLOCKS - 1);
	}
	store_release(&buffer->base.state, pool_own_buffer ? BUFFER_HELD : BUFFER_FREE);
}

/* Takes over the buffer of a thread that ended without giving it back. */
static bool reclaim(struct thread_buffer *base)
{
	struct mode_buffer *buffer = (struct mode_buffer *)base;
	uint32_t state = load_acquire(&base->state);
	bool may_be_left = state == BUFFER_CLOSED || (state == BUFFER_HELD && buffer->is_late);
	if (!may_be_left || !buffer_take_from_dead_owner(base))
		return false;
	if (!compare_swap(&base->state, BUFFER_HELD, BUFFER_BUSY))
		return compare_swap(&base->state, BUFFER_CLOSED, BUFFER_BUSY);
	finish(buffer);
	return true;
}

/* Returns the thread's buffer, busy and ready for this recording, or NULL. */
static struct mode_buffer *enter_buffer(void)
{
	static const struct buffer_spec spec = { BUFFER_BLOCKS, BLOCK_SLOTS,
						 sizeof(struct mode_buffer), NULL, reclaim };
	struct mode_buffer *buffer = (struct mode_buffer *)pool_own_buffer;
	if (buffer && buffer->pid != process.pid) /* inherited through a fork */
		buffer = NULL;
	if (buffer && compare_swap(&buffer->base.state, BUFFER_HELD, BUFFER_BUSY))
		return buffer;
	if (buffer && !compare_swap(&buffer->base.state, BUFFER_CLOSED, BUFFER_BUSY))
		return NULL;
	buffer = buffer ? buffer : (struct mode_buffer *)pool_claim(&spec);
	if (!buffer)
		return NULL;
	buffer->pid = process.pid;
	buffer->is_late = pool_thread_is_ending;
	store_relaxed(&buffer->base.owner, this_thread.tid);
	/* Either this load sees the recording end, or mode_backend_end sees the buffer busy. */
	if (__atomic_load_n(&recording, __ATOMIC_SEQ_CST) != this_thread.process) {
		store_release(&buffer->base.state, BUFFER_CLOSED);
		return NULL;
	}
	memset(buffer->sink_state, 0, sink->state_size);
	stream_begin(&buffer->stream, sink,
		     (struct mode_thread){ buffer->pid,
					   this_thread.tid ? this_thread.tid : buffer->pid,
					   buffer->sink_state });
	return buffer;
}

static bool take(struct thread_block *out, bool first)
{
	(void)first;
	struct mode_buffer *buffer = enter_buffer();
	if (!buffer)
		return false;
	uint32_t index = (buffer->first + buffer->count++) % BUFFER_BLOCKS;
	struct mode_block *block = &buffer->blocks[index];
	*out = (struct thread_block){ &block->info, buffer_slots(&buffer->base, index), BLOCK_SLOTS,
				      0 };
	memset(out->slots, 0, (size_t)block->dirty * SLOT_SIZE);
	*block = (struct mode_block){ .dirty = BLOCK_SLOTS };
	store_release(&buffer->base.state, BUFFER_HELD);
	return true;
}

static void join(uint32_t number, bool forked)
{
	if (pool_pid != process.pid)
		pool_forget();
	pool_pid = process.pid;
	if (forked && sink->forget_parent)
		sink->forget_parent();
	store_release(&recording, number);
}

void mode_backend_begin(const struct mode_sink *new_sink)
{
	static struct session session;
	static struct wide_count dropped;
	static struct backend backend = {
		.session = &session,
		.dropped = &dropped,
		.take = take,
		.give = give,
		.warn = startup_say,
		.join = join,
	};
	sink = new_sink;
	recording_join(&backend);
}

static void close_buffer(struct mode_buffer *buffer)
{
	while (!compare_swap(&buffer->base.state, BUFFER_HELD, BUFFER_BUSY)) {
		uint32_t state = load_acquire(&buffer->base.state);
		if (state == BUFFER_FREE || state == BUFFER_CLOSED)
			return;
		sys(SYS_sched_yield);
	}
	finish(buffer);
	store_release(&buffer->base.state, BUFFER_CLOSED);
}

void mode_backend_end(void)
{
	process_is_recording(); /* a forked child joins the recording first */
	process_stop();
	__atomic_store_n(&recording, 0, __ATOMIC_SEQ_CST);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (pool_pid != (uint32_t)sys(SYS_getpid))
		return;
	for (struct thread_buffer *base = load_acquire(&pool_buffers); base; base = base->next)
		close_buffer((struct mode_buffer *)base);
}
