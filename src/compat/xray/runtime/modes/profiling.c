/* The mode xray-profiling. Each thread builds a call tree, which is turned into a block of the
 * profile when the thread or the recording ends. */
#include "compat/xray/runtime/modes/call_tree.h"
#include "compat/xray/runtime/modes/log_file.h"
#include "compat/xray/runtime/modes/modes.h"
#include "compat/xray/runtime/say.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

#define MAGIC UINT64_C(0x7872617970726f66)

enum { VERSION = 0x20180424, BLOCK_HEADER_SIZE = 16 };

/* A thread's part of the file. */
struct thread_profile {
	struct thread_profile *next;
	size_t size;
	uint8_t bytes[];
};

static int64_t size_limit, unused;
static bool no_flush;
static struct thread_profile *profiles;
static uint8_t header[LOG_HEADER_SIZE];

static const struct runtime_option options[] = {
	{ "no_flush", .flag = &no_flush },
	{ "global_allocator_max", .number = &size_limit, .initial = &(int64_t){ 32 << 20 } },
	{ "per_thread_allocator_max", .number = &unused },
	{ "stack_allocator_max", .number = &unused },
	{ "buffers_max", .number = &unused },
	{ "grace_period_ms", .number = &unused },
	{ 0 },
};

static void add_events(const struct mode_thread *thread, const struct mode_event *events,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		call_tree_add(thread->state, &events[i]);
}

static void end_thread(const struct mode_thread *thread)
{
	struct call_tree *tree = thread->state;
	bool cut = false;
	size_t size = call_tree_print(tree, (size_t)MIN(MAX(size_limit, 0), INT32_MAX), NULL, &cut);
	struct thread_profile *profile =
		size ? sys_allocate(sizeof *profile + BLOCK_HEADER_SIZE + size) : NULL;
	if (cut || (size && !profile))
		say("a thread's profile is cut short: it is larger than global_allocator_max "
		    "allows");
	if (profile) {
		profile->size = BLOCK_HEADER_SIZE + size;
		store_le32(profile->bytes, (uint32_t)profile->size);
		store_le64(profile->bytes + 8, thread->tid);
		call_tree_print(tree, size, profile->bytes + BLOCK_HEADER_SIZE, &cut);
		do
			profile->next = load_acquire(&profiles);
		while (!compare_swap(&profiles, profile->next, profile));
	}
	call_tree_destroy(tree);
}

static void discard(void)
{
	while (profiles) {
		struct thread_profile *profile = profiles;
		profiles = profile->next;
		sys_unmap(profile, sizeof *profile + profile->size);
	}
}

static const struct mode_sink *open_trees(void)
{
	static const struct mode_sink sink = {
		.state_size = sizeof(struct call_tree),
		.add_events = add_events,
		.end_thread = end_thread,
		.forget_parent = discard,
		.depth_limit = DEPTH_UNLIMITED,
	};
	return &sink;
}

static XRayBuffer fill_headers(void)
{
	uint32_t number = 0;
	for (struct thread_profile *profile = profiles; profile; profile = profile->next)
		store_le32(profile->bytes + 4, number++);
	store_le64(header, MAGIC);
	store_le64(header + 8, VERSION);
	store_le64(header + 16, clock_wall_ns());
	store_le64(header + 24, (uint64_t)sys(SYS_getpid));
	return (XRayBuffer){ header, sizeof header };
}

static XRayBuffer next_buffer(XRayBuffer previous)
{
	if (!previous.Data)
		return fill_headers();
	const struct thread_profile *next =
		previous.Data == header ? profiles
					: ((const struct thread_profile *)previous.Data - 1)->next;
	return next ? (XRayBuffer){ next->bytes, next->size } : (XRayBuffer){ NULL, 0 };
}

/* As with XRay, a file that cannot be written does not fail the flush. */
static bool write_profiles(void)
{
	struct log_file file;
	if (no_flush || !profiles || !log_file_create(&file))
		return true;
	for (XRayBuffer buffer = { NULL, 0 }; (buffer = next_buffer(buffer)).Data;)
		log_file_append(&file, buffer.Data, buffer.Size);
	return true;
}

const struct mode profiling_mode = {
	.name = "xray-profiling",
	.variable = "XRAY_PROFILING_OPTIONS",
	.options = options,
	.last_handler = HANDLER_CALL,
	.writes_at_exit = true,
	.open = open_trees,
	.next_buffer = next_buffer,
	.write = write_profiles,
	.close = discard,
};
