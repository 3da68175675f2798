/* The back end for `fluoro record`. This is the client side of the shared memory in format/arena.h:
 * threads claim blocks there and close them, and the recorder packs and writes them. A thread that
 * has to wait for the recorder gives up when the recorder's heartbeat stops. In a live recording,
 * a thread waits only for an answer that it needs: when it loads a library with sleds, or calls
 * fluoro_trace_function. Whatever else finds no room is dropped, and the recorder is told so. */
#include <linux/futex.h>
#include <sys/resource.h>

#include "runtime/buffer/arena_map.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/object.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

enum {
	NAP_US = 200,
	POPULATE_WRITE = 23, /* MADV_POPULATE_WRITE */
	/* The backlog may take this share of a limited address space. */
	ADDRESS_SPACE_SHARE = 16,
	SMALLEST_BACKLOG = 16,
};

static struct backend backend;
static struct arena *arena;
static uint32_t backlog_limit;
static bool never_waits, said_no_room;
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

/* False at once in a live recording. */
static bool wait_for_blocks(struct recorder_wait *wait, uint32_t *word, uint32_t value)
{
	if (!load_relaxed(&arena->starved) && compare_swap(&arena->starved, 0, 1))
		wake_recorder();
	return !never_waits && wait_for_recorder(wait, word, value);
}

/* Blocks come free when the backlog is read, and when the recorder sweeps up after threads that are
 * gone. The second sweep from now is the first that is sure to begin later. */
static long claim(struct thread_block *out, bool *fresh)
{
	struct recorder_wait wait = { 0 };
	uint32_t backlog, first_sweep = load_acquire(&arena->sweeps);
	while ((backlog = load_relaxed(&arena->backlog)) > backlog_limit)
		if (!wait_for_blocks(&wait, &arena->backlog, backlog))
			break;
	if (never_waits && backlog > backlog_limit)
		return -EAGAIN;
	for (;;) {
		uint32_t sweeps = load_acquire(&arena->sweeps);
		backlog = load_acquire(&arena->backlog);
		long error = arena_map_claim(out, fresh);
		if (!error || (!backlog && (exhausted || sweeps - first_sweep >= 2)) ||
		    !wait_for_blocks(&wait, &arena->sweeps, sweeps))
			return error;
	}
}

static bool take(struct thread_block *out, bool first)
{
	if (recorder_is_gone() || !process_is_recording())
		return false;
	bool fresh = !first;
	long error = claim(out, &fresh);
	exhausted_heartbeat = load_relaxed(&arena->heartbeat);
	exhausted = error;
	if (error && !recorder_is_gone() && error != -EAGAIN && !said_no_room) {
		said_no_room = true;
		process_warn("dropping", "events", "the program cannot map more buffers: ", error);
	}
	/* Map all the pages now. Otherwise their page faults are charged to traced functions. */
	if (!error && fresh)
		sys(SYS_madvise, (uintptr_t)out->slots & -sys_page_size, BLOCK_ROOM_MASK,
		    POPULATE_WRITE);
	return !error;
}

static bool may_have_blocks(void)
{
	return !exhausted || load_relaxed(&arena->heartbeat) != exhausted_heartbeat;
}

static void give(const struct thread_block *block)
{
	fetch_add(&arena->backlog, 1);
	fetch_add(&arena->closed, 1);
	store_release(&block->info->state, BLOCK_CLOSED);
	arena_map_leave(block);
	if (load_relaxed(&arena->dozing) && compare_swap(&arena->dozing, 1, 0))
		wake_recorder();
}

struct request_fields {
	enum request_kind kind;
	uint64_t inode;
	uint32_t fd, function_count;
};

/* The claim has no request if no slot came free. */
static struct request_claim send_request(const struct request_fields *fields, const char *message,
					 bool may_wait)
{
	struct recorder_wait wait = { 0 };
	do {
		struct request_claim claim = request_claim(arena);
		struct arena_request *request = claim.request;
		if (!request)
			continue;
		struct text text = text_in(request->text, sizeof request->text);
		text_add(&text, message);
		request->kind = fields->kind;
		request->inode = fields->inode;
		request->pid = process.pid;
		request->process = process.number;
		request->fd = fields->fd;
		request->function_count = fields->function_count;
		if (request_move(claim, REQUEST_WRITING, REQUEST_ASKED))
			return claim;
	} while (may_wait && wait_for_recorder(&wait, &arena->magic, ARENA_MAGIC));
	return (struct request_claim){ 0 };
}

/* Returns the answer, or 0 if there is none. */
static uint32_t ask(const struct request_fields *fields, const char *message)
{
	for (struct request_claim claim; (claim = send_request(fields, message, true)).request;) {
		struct recorder_wait wait = { 0 };
		while (request_is(claim, REQUEST_ASKED))
			if (!wait_for_recorder(&wait, &claim.request->state,
					       claim.ticket + REQUEST_ASKED) &&
			    request_move(claim, REQUEST_ASKED, REQUEST_GIVEN_UP))
				return 0;
		uint32_t answer = load_relaxed(&claim.request->answer);
		if (request_move(claim, REQUEST_ANSWERED, REQUEST_FREE))
			return answer;
	}
	return 0;
}

static bool admit_ids(uint32_t last_id, const char *path)
{
	if (!process.skipped)
		return true;
	const uint32_t *skipped = arena_map_skipped(last_id);
	if (skipped)
		process.skipped = skipped;
	else
		process_warn("not tracing", path, "", -ENOMEM);
	return skipped;
}

/* This waits for the answer, so that the file stays open until the recorder has opened it too. */
static uint32_t describe(const struct object *object, const struct image *image, const char *path)
{
	uint32_t first_id =
		ask(&(struct request_fields){ REQUEST_OBJECT, image->inode, (uint32_t)image->fd,
					      object->function_count },
		    path);
	return first_id && admit_ids(first_id + object->function_count - 1, path) ? first_id : 0;
}

static uint32_t plan(const struct image *image, const char *path, bool is_program)
{
	return ask(
		&(struct request_fields){ is_program ? REQUEST_PROGRAM_PLAN : REQUEST_LIBRARY_PLAN,
					  image->inode, (uint32_t)image->fd, 0 },
		path);
}

static void report_pause(bool paused, uint64_t ticks)
{
	struct recorder_wait wait = { 0 };
	do {
		uint32_t index = fetch_add(&arena->pause_count, 1) % ARENA_PAUSE_COUNT;
		struct arena_pause *pause = &arena->pauses[index];
		if (!compare_swap(&pause->kind, 0, PAUSE_WRITING))
			continue;
		pause->ticks = ticks;
		pause->process = process.number;
		store_release(&pause->kind, paused ? CONTROL_PAUSE : CONTROL_RESUME);
		if (index % (ARENA_PAUSE_COUNT / 8) == 0)
			wake_recorder();
		return;
	} while (!never_waits && wait_for_recorder(&wait, &arena->magic, ARENA_MAGIC));
	store_relaxed(&arena->lost_pauses, 1);
}

static bool want_function(const char *pattern)
{
	BLOCK_SIGNALS_IN_SCOPE();
	return ask(&(struct request_fields){ .kind = REQUEST_FUNCTION }, pattern);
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

/* After detaching, the process lets go of the arena. */
static void report_patching(uint64_t ns, bool over)
{
	fetch_add(&arena->patch_us, (uint32_t)(ns >> 10));
	if (over && process.attached && arena->magic == ARENA_MAGIC)
		arena_map_close();
}

static void warn(const char *message)
{
	const struct request_fields fields = { .kind = REQUEST_WARNING };
	if (!send_request(&fields, message, !never_waits).request)
		store_relaxed(&arena->lost_warnings, 1);
	wake_recorder();
}

/* 0 if there is no /proc to tell. */
static uint32_t own_pid_namespace(void)
{
	struct file_status status = { 0 };
	int fd = sys_open("/proc/self/ns/pid", O_RDONLY);
	if (fd >= 0)
		sys_status(fd, &status);
	sys_close(fd);
	return (uint32_t)status.inode;
}

static bool recorder_can_tell_pids(void)
{
	return !backend.ids_local || backend.pid_namespace;
}

static void join(uint32_t number, bool forked)
{
	if (forked)
		arena_map_forked();
	exhausted = false;
	uint32_t pid_namespace = own_pid_namespace();
	backend.ids_local = pid_namespace != arena->pid_namespace;
	backend.pid_namespace = backend.ids_local ? pid_namespace : 0;
	if (forked || !recorder_can_tell_pids())
		return;
	struct arena_start *start =
		&arena->starts[fetch_add(&arena->start_count, 1) % ARENA_START_COUNT];
	start->ticks = clock_ticks();
	start->pid = process.pid;
	start->pid_namespace = backend.pid_namespace;
	store_release(&start->process, number);
}

static void report_child(uint32_t pid, int status)
{
	if (!recorder_can_tell_pids())
		return;
	uint32_t number = fetch_add(&arena->end_count, 1);
	struct arena_end *end = &arena->ends[number % ARENA_END_COUNT];
	end->status = status;
	end->pid_namespace = backend.pid_namespace;
	store_release(&end->pid, pid);
	if ((number + 1) % (ARENA_END_COUNT / 4) == 0)
		wake_recorder();
}

/* Any other error means a stale variable, inherited from an earlier recording. */
static void explain_failure(long error)
{
	if (error == -EPROTO)
		startup_say("this program was linked with another version of libfluoro.a");
	else if (error == -ENOMEM || error == -EAGAIN)
		startup_say("not tracing: this process has no room for 1 MB of buffers");
}

struct backend *arena_backend_open(uint64_t segment, uint64_t blocks)
{
	long error = 0;
	struct arena *found = blocks && blocks <= ARENA_BLOCK_LIMIT
				      ? arena_map_open(segment, (uint32_t)blocks, &error)
				      : NULL;
	if (!found) {
		explain_failure(error);
		return NULL;
	}
	arena = found;
	never_waits = arena->live;
	uint64_t room =
		MAX(sys_limit(RLIMIT_AS) / ADDRESS_SPACE_SHARE / BLOCK_SPAN, SMALLEST_BACKLOG);
	backlog_limit = (uint32_t)MIN(room, never_waits ? ARENA_LIVE_BACKLOG_LIMIT
							: MIN(ARENA_BACKLOG_LIMIT, blocks / 2));
	process.skipped = arena->filtering ? arena_map_skipped(0) : NULL;
	process.captures = arena->capturing ? arena_map_captures() : NULL;
	process.polling = arena->polling;
	store_release(&coarse_clock, &arena->coarse_clock);
	generation_applied = arena->generation;
	store_release(&generation_wanted, &arena->generation);
	stalled = said_no_room = false;
	process.call_sites = startup_variable(CALL_SITES_VARIABLE);
	backend = (struct backend){
		.session = &arena->session,
		.dropped = &arena->dropped,
		.capture_ticks = &arena->capture_ticks,
		.take = take,
		.give = give,
		.may_have_blocks = may_have_blocks,
		.describe = describe,
		.plan = arena->planning ? plan : NULL,
		.admit_ids = admit_ids,
		.warn = warn,
		.join = join,
		.report_pause = report_pause,
		.want_function = want_function,
		.request_snapshot = request_snapshot,
		.report_probe = report_probe,
		.report_child = report_child,
		.recorder_is_gone = recorder_is_gone,
		.report_patching = report_patching,
	};
	return &backend;
}
