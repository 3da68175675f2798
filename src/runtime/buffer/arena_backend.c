/* The back end for `fluoro record`. This is the client side of the shared memory in format/arena.h:
 * threads claim blocks there and close them, and the recorder packs and writes them. A thread that
 * has to wait for the recorder gives up when the recorder's heartbeat stops. */
#include <linux/futex.h>
#include <sys/shm.h>

#include "format/arena.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/object.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

enum { NAP_US = 200, POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE */ };

static struct backend backend;
static struct arena *arena;
static uint32_t block_count;
static uint32_t mapped_blocks; /* blocks below this index have their pages mapped here */
static bool stalled, exhausted;
static uint32_t stalled_heartbeat, exhausted_heartbeat;

static void wake_recorder(void)
{
	fetch_add(&arena->doorbell, 1);
	sys(SYS_futex, &arena->doorbell, FUTEX_WAKE, 1);
}

static bool recorder_is_gone(void)
{
	bool died = load_acquire(&arena->generation.owner) & FUTEX_OWNER_DIED;
	if (died && compare_swap(&arena->finished, 0, 1))
		startup_say("the recorder has died; the program goes on untraced");
	if (arena->magic == ARENA_MAGIC && !load_acquire(&arena->finished))
		return false;
	process_stop();
	return true;
}

struct recorder_wait {
	uint32_t heartbeat;
	uint64_t since;
};

/* Waits briefly, or until `word` changes from `value`. False if the recorder is gone or stalled. */
static bool wait_for_recorder(struct recorder_wait *wait, uint32_t *word, uint32_t value)
{
	uint32_t heartbeat = load_relaxed(&arena->heartbeat);
	uint64_t now = clock_monotonic_ns();
	if (recorder_is_gone() || (stalled && heartbeat == stalled_heartbeat))
		return false;
	if (!wait->since || heartbeat != wait->heartbeat)
		*wait = (struct recorder_wait){ heartbeat, now };
	if (now - wait->since > (uint64_t)ARENA_PATIENCE_MS * 1000000) {
		stalled_heartbeat = heartbeat;
		stalled = true;
		return false;
	}
	wake_recorder();
	sys(SYS_futex, word, FUTEX_WAIT, value, SYS_TIME_US(NAP_US));
	return true;
}

/* The lowest free block is the likeliest to be mapped and cached. */
static bool claim(uint32_t *out)
{
	for (uint32_t word = 0; word < block_count / 32; word++) {
		for (uint32_t taken; ~(taken = load_relaxed(&arena->taken[word]));) {
			uint32_t bit = (uint32_t)__builtin_ctz(~taken);
			if (compare_swap(&arena->taken[word], taken, taken | 1U << bit)) {
				*out = word * 32 + bit;
				return true;
			}
		}
	}
	return false;
}

static bool take(struct thread_block *out, bool first)
{
	struct recorder_wait wait = { 0 };
	uint32_t index, backlog;
	while ((backlog = load_relaxed(&arena->backlog)) >
		       MIN(ARENA_BACKLOG_LIMIT, block_count / 2) &&
	       wait_for_recorder(&wait, &arena->backlog, backlog))
		continue;
	if (recorder_is_gone() || !process_is_recording())
		return false;
	exhausted_heartbeat = load_relaxed(&arena->heartbeat);
	while ((exhausted = !claim(&index))) {
		backlog = load_relaxed(&arena->backlog);
		if (!backlog || !wait_for_recorder(&wait, &arena->backlog, backlog))
			return false;
	}
	*out = (struct thread_block){ &arena->blocks[index], arena_slots(arena, index),
				      BLOCK_SLOTS };
	/* Map all the pages now. Otherwise their page faults are charged to traced functions. */
	if (!first && index >= mapped_blocks) {
		mapped_blocks = index + 1;
		sys(SYS_madvise, (uintptr_t)out->slots & -sys_page_size, BLOCK_ROOM_MASK,
		    POPULATE_WRITE);
	}
	return true;
}

static bool may_have_blocks(void)
{
	return !exhausted || load_relaxed(&arena->heartbeat) != exhausted_heartbeat;
}

static void give(const struct thread_block *block)
{
	fetch_add(&arena->backlog, 1);
	store_release(&block->info->state, BLOCK_CLOSED);
	if (load_relaxed(&arena->dozing) && compare_swap(&arena->dozing, 1, 0))
		wake_recorder();
}

static struct arena_request *begin_request(enum request_kind kind, const char *message)
{
	struct recorder_wait wait = { 0 };
	do {
		for (size_t i = 0; i < ARENA_REQUEST_COUNT; i++) {
			struct arena_request *request = &arena->requests[i];
			if (compare_swap(&request->state, REQUEST_FREE, REQUEST_WRITING)) {
				struct text text = text_in(request->text, sizeof request->text);
				text_add(&text, message);
				request->kind = kind;
				return request;
			}
		}
	} while (wait_for_recorder(&wait, &arena->magic, ARENA_MAGIC));
	return NULL;
}

static uint32_t ask(struct arena_request *request)
{
	struct recorder_wait wait = { 0 };
	store_release(&request->state, REQUEST_ASKED);
	while (load_acquire(&request->state) == REQUEST_ASKED)
		if (!wait_for_recorder(&wait, &request->state, REQUEST_ASKED) &&
		    compare_swap(&request->state, REQUEST_ASKED, REQUEST_GIVEN_UP))
			return 0;
	uint32_t answer = request->answer;
	store_release(&request->state, REQUEST_FREE);
	return answer;
}

/* This waits for the answer, so that the file stays open until the recorder has opened it too. */
static uint32_t describe(const struct object *object, const struct image *image, const char *path)
{
	struct arena_request *request = begin_request(REQUEST_OBJECT, path);
	if (!request)
		return 0;
	request->inode = image->inode;
	request->pid = process.pid;
	request->fd = (uint32_t)image->fd;
	request->function_count = object->function_count;
	return ask(request);
}

static void report_pause(bool paused, uint64_t ticks)
{
	struct arena_request *request = begin_request(paused ? REQUEST_PAUSE : REQUEST_RESUME, "");
	if (!request)
		return;
	request->process = process.number;
	request->ticks = ticks;
	ask(request);
}

static bool want_function(const char *pattern)
{
	BLOCK_SIGNALS_IN_SCOPE();
	struct arena_request *request = begin_request(REQUEST_FUNCTION, pattern);
	return request && ask(request);
}

static void request_snapshot(void)
{
	fetch_add(&arena->snapshots, 1);
	wake_recorder();
}

static void report_probe(uint32_t ticks)
{
	wide_count_add(&arena->probe_ticks, ticks);
	fetch_add(&arena->probe_samples, 1);
}

/* After detaching, the process lets go of the segment. Threads may still be writing to their
 * blocks, so zeroed memory replaces it. mremap does that in one step, so there is never a gap. */
static void report_patching(uint64_t ns, bool over)
{
	size_t size = arena_span_offset(block_count);
	fetch_add(&arena->patch_us, (uint32_t)(ns >> 10));
	if (!over || !process.attached || arena->magic != ARENA_MAGIC)
		return;
	void *zeros = sys_map(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (zeros &&
	    sys_failed(sys(SYS_mremap, zeros, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, arena)))
		sys_unmap(zeros, size);
}

static void warn(const char *message)
{
	struct arena_request *request = begin_request(REQUEST_WARNING, message);
	if (request)
		store_release(&request->state, REQUEST_ASKED);
	wake_recorder();
}

static bool in_other_pid_namespace(void)
{
	struct file_status status = { 0 };
	int fd = sys_open("/proc/self/ns/pid", O_RDONLY);
	if (fd >= 0)
		sys_status(fd, &status);
	sys_close(fd);
	return (uint32_t)status.inode != arena->pid_namespace;
}

static void join(uint32_t number, bool forked)
{
	mapped_blocks = 0;
	backend.ids_local = in_other_pid_namespace();
	if (forked || backend.ids_local)
		return;
	struct arena_start *start =
		&arena->starts[fetch_add(&arena->start_count, 1) % ARENA_START_COUNT];
	start->ticks = clock_ticks();
	start->pid = process.pid;
	store_release(&start->process, number);
}

/* The segment must be aligned to BLOCK_SPAN, so reserve a larger range and attach inside it. */
static struct arena *attach(long id, size_t size)
{
	static char *room;
	static size_t room_size;
	size_t alignment = MAX(BLOCK_SPAN, (size_t)SHMLBA);
	bool fresh = size + alignment > room_size;
	if (fresh)
		room = sys_map(NULL, size + alignment, PROT_NONE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (!room) {
		startup_say("not tracing: this process has no room for the buffers; try a smaller "
			    "--buffer-size");
		return NULL;
	}
	long address = sys(SYS_shmat, id, align_up((uintptr_t)room, alignment), SHM_REMAP);
	if (sys_failed(address) && fresh)
		sys_unmap(room, size + alignment);
	if (fresh)
		room_size = sys_failed(address) ? 0 : size + alignment;
	return sys_failed(address) ? NULL : (struct arena *)address;
}

struct backend *arena_backend_open(uint64_t segment, uint64_t blocks)
{
	block_count = (uint32_t)MIN(blocks, ARENA_BLOCK_LIMIT);
	size_t size = arena_span_offset(block_count);
	struct arena *found = block_count ? attach((long)segment, size) : NULL;
	if (!found)
		return NULL; /* a stale variable, inherited from an earlier recording */
	arena = found;
	if (arena->magic != ARENA_MAGIC || arena->block_count != block_count) {
		if (arena->magic >> 8 == ARENA_MAGIC >> 8)
			startup_say("this program was linked with another version of libfluoro.a");
		sys(SYS_shmdt, arena);
		return NULL;
	}
	sys(SYS_madvise, arena, size, MADV_DONTDUMP);
	process.skipped = arena->filtering ? arena->skipped : NULL;
	process.polling = arena->polling;
	generation_applied = arena->generation;
	store_release(&generation_wanted, &arena->generation);
	stalled = exhausted = false;
	process.call_sites = startup_variable(CALL_SITES_VARIABLE);
	backend = (struct backend){
		.session = &arena->session,
		.dropped = &arena->dropped,
		.take = take,
		.give = give,
		.may_have_blocks = may_have_blocks,
		.describe = describe,
		.warn = warn,
		.join = join,
		.report_pause = report_pause,
		.want_function = want_function,
		.request_snapshot = request_snapshot,
		.report_probe = report_probe,
		.recorder_is_gone = recorder_is_gone,
		.report_patching = report_patching,
	};
	return &backend;
}
