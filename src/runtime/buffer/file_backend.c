/* Blocks that are mapped from the trace file, so that a crash loses none of them. A thread packs
 * its own full block, appends it to the file, and uses it again. */
#include "format/control.h"
#include "format/pack.h"
#include "runtime/buffer/file_names.h"
#include "runtime/buffer/output.h"
#include "runtime/events/process.h"
#include "runtime/patch/loader.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"
#include "runtime/sys/text.h"

enum {
	/* Every process and every live thread adds a block to the file, and most are short. */
	FIRST_BLOCK_SLOTS = 252,
	HELD_LIMIT = 64,
	RETRY_NS = 100000000,
	SECOND_NAMES_LIMIT = 100000,
};

/* A block is held while it has a hole, which an interrupted event may yet fill. */
enum lane_state { LANE_FREE, LANE_BUSY, LANE_HELD };

/* Lies just after its block's slots, and before the memory for packing them. */
struct lane {
	struct lane *next;
	uint32_t state;
	uint32_t late_owner; /* a thread that is ending, and may not give it back; or 0 */
	struct block block;
	struct packer packer;
	uint8_t *payload;
};

static struct backend backend;
static struct output_head *head;
static struct lane *lanes;
static uint32_t held_count;
static uint32_t failed, failed_at_ms;
static __thread struct lane *own_lane;
static __thread bool is_ending;

static struct lane *lane_of(const struct block *block)
{
	return (struct lane *)(block->slots + block->capacity);
}

static struct lane *create_lane(uint32_t capacity)
{
	size_t packer_size = (size_t)align_up(packer_memory_size(capacity), 8);
	size_t size = (size_t)2 * BLOCK_SPAN + sizeof(struct lane) + packer_size +
		      packer_output_size(capacity);
	uint8_t *memory = sys_allocate(size);
	uint8_t *end = (uint8_t *)(uintptr_t)align_up((uintptr_t)memory + BLOCK_SPAN, BLOCK_SPAN);
	if (!memory || !output_map_block(capacity, end)) {
		sys_unmap(memory, size);
		return NULL;
	}
	struct lane *lane = (struct lane *)end;
	struct slot *slots = (struct slot *)end - capacity;
	lane->state = LANE_BUSY;
	lane->block = (struct block){ (struct block_info *)slots - 1, slots, capacity };
	lane->payload = (uint8_t *)(lane + 1) + packer_size;
	packer_init(&lane->packer, capacity, lane + 1);
	do
		lane->next = load_acquire(&lanes);
	while (!compare_swap(&lanes, lane->next, lane));
	return lane;
}

/* False, with nothing done, if the block has a hole and `despite_holes` is not set. */
static bool flush(struct lane *lane, bool despite_holes)
{
	struct block_info *info = lane->block.info;
	struct chunk_header header = chunk_header_for(info);
	struct pack_column columns[PACK_COLUMN_COUNT];
	header.slots = MIN(info->used, lane->block.capacity);
	packer_begin(&lane->packer, info->ticks);
	if (despite_holes)
		packer_add_all(&lane->packer, lane->block.slots, header.slots);
	else if (packer_add(&lane->packer, lane->block.slots, header.slots) < header.slots)
		return false;
	packer_finish(&lane->packer, &header, columns);
	uint8_t *end = lane->payload;
	for (size_t i = 0; i < PACK_COLUMN_COUNT; end += columns[i++].size)
		memcpy(end, columns[i].data, columns[i].size);
	if (!output_append(header, lane->payload, header.size))
		wide_count_add(backend.dropped, header.events);
	store_release(&info->state, BLOCK_FREE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memset(lane->block.slots, 0, (size_t)header.slots * SLOT_SIZE);
	return true;
}

static void give(const struct block *block)
{
	struct lane *lane = lane_of(block);
	is_ending |= block->info->last;
	store_release(&lane->late_owner, 0);
	bool flushed = flush(lane, false);
	fetch_add(&held_count, !flushed);
	store_release(&lane->state, flushed ? LANE_FREE : LANE_HELD);
}

static bool owner_is_gone(const struct lane *lane)
{
	const struct block_info *info = lane->block.info;
	return load_acquire(&info->state) == BLOCK_OPEN && info->tid &&
	       sys(SYS_tgkill, info->pid, info->tid, 0) == -ESRCH;
}

static bool reclaim_held(struct lane *lane)
{
	if (!compare_swap(&lane->state, LANE_HELD, LANE_BUSY))
		return false;
	bool flushed = flush(lane, load_relaxed(&held_count) > HELD_LIMIT || owner_is_gone(lane));
	if (flushed)
		fetch_add(&held_count, UINT32_MAX);
	else
		store_release(&lane->state, LANE_HELD);
	return flushed;
}

/* A thread that ran traced code after its last destructor has left a block behind. */
static bool reclaim_abandoned(struct lane *lane)
{
	/* Naming the owner in the swap fails it if the lane has changed hands meanwhile. */
	uint32_t owner = load_acquire(&lane->late_owner);
	if (!owner || sys(SYS_tgkill, process.pid, owner, 0) != -ESRCH ||
	    !compare_swap(&lane->late_owner, owner, 0))
		return false;
	lane->block.info->used = slots_filled(lane->block.slots, lane->block.capacity);
	return flush(lane, true);
}

static struct lane *find_lane(uint32_t capacity)
{
	if (own_lane && own_lane->block.capacity >= capacity &&
	    compare_swap(&own_lane->state, LANE_FREE, LANE_BUSY))
		return own_lane;
	for (struct lane *lane = load_acquire(&lanes); lane; lane = lane->next)
		if (lane->block.capacity >= capacity &&
		    (compare_swap(&lane->state, LANE_FREE, LANE_BUSY) || reclaim_held(lane) ||
		     reclaim_abandoned(lane)))
			return lane;
	return create_lane(capacity);
}

static uint32_t now_ms(void)
{
	return (uint32_t)(clock_monotonic_ns() >> 20);
}

static bool take(struct block *out, bool first)
{
	struct lane *lane = find_lane(first ? FIRST_BLOCK_SLOTS : BLOCK_SLOTS);
	failed = !lane;
	if (!lane) {
		failed_at_ms = now_ms();
		return false;
	}
	store_release(&lane->late_owner, is_ending ? (uint32_t)sys(SYS_gettid) : 0);
	own_lane = lane;
	*out = lane->block;
	return true;
}

static bool worth_trying(void)
{
	return !failed || now_ms() - failed_at_ms > RETRY_NS >> 20;
}

static void warn(const char *message)
{
	output_append((struct chunk_header){ .type = CHUNK_WARNING }, message,
		      text_length(message));
	startup_say(message);
}

static void tell_pause(bool paused, uint64_t ticks)
{
	uint8_t payload[CONTROL_SIZE_LIMIT];
	struct control_event fact = { paused ? CONTROL_PAUSE : CONTROL_RESUME, process.number,
				      ticks, 0 };
	output_append((struct chunk_header){ .type = CHUNK_CONTROL }, payload,
		      (size_t)(control_store(payload, fact) - payload));
}

static uint32_t describe(const struct object *object, const struct image *image, const char *path)
{
	struct object named = *object;
	uint32_t *last_id = &head->session.function_ids;
	if (load_relaxed(last_id) + (uint64_t)object->function_count >= FUNCTION_ID_LIMIT) {
		process_warn("not tracing", path, "the trace has run out of function ids", 0);
		return 0;
	}
	named.first_id = fetch_add(last_id, object->function_count) + 1;
	file_names_write(&named, image, path);
	return named.first_id;
}

static bool was_forked;

static void join(uint32_t number, bool forked)
{
	lanes = own_lane = NULL;
	held_count = 0;
	was_forked = forked;
	output_add_member(number);
}

/* A second copy, far from the first, keeps the names when the file gets a hole. */
static void write_names_again(const struct object *object, const struct image *image,
			      const char *path)
{
	if (object->function_count <= SECOND_NAMES_LIMIT)
		file_names_write(object, image, path);
}

static void finish(void)
{
	if (!process.announced)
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
	backend = (struct backend){
		.session = &head->session,
		.dropped = &head->header.dropped,
		.take = take,
		.give = give,
		.worth_trying = worth_trying,
		.describe = describe,
		.warn = warn,
		.join = join,
		.tell_pause = tell_pause,
		.finish = finish,
	};
	return &backend;
}
