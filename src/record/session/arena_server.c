#include "record/session/arena_server.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "target.h"

enum { FEWEST_EXTENTS = (2 << 20) / EXTENT_SIZE, ADDRESS_SPACE_SHARE = 8 };

uint64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool counter_is_reliable(void)
{
	const char *choice = getenv(CLOCK_VARIABLE);
	if (choice && !strcmp(choice, "monotonic"))
		return false;
	FILE *file = fopen(CLOCK_SOURCES_PATH, "re");
	if (!file)
		return target_ticks_are_steady();
	char sources[256];
	bool listed =
		fgets(sources, sizeof sources, file) && strstr(sources, TARGET_CLOCK_SOURCE " ");
	fclose(file);
	return listed;
}

void *server_create_segment(size_t size, int *id)
{
	*id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
	if (*id < 0)
		return NULL;
	void *start = shmat(*id, NULL, 0);
	/* Linux keeps a removed segment, and lets others attach it, until its last user is gone. */
	shmctl(*id, IPC_RMID, NULL);
	return start == MAP_FAILED ? NULL : start;
}

/* If the system refuses a segment, the recording makes do with the smaller ones. */
static bool create_extents(uint64_t buffer_size, struct arena_server *server)
{
	struct rlimit address_space;
	getrlimit(RLIMIT_AS, &address_space);
	uint64_t size = MIN(buffer_size, address_space.rlim_cur / ADDRESS_SPACE_SHARE),
		 wanted = MAX(MIN(size / EXTENT_SIZE, ARENA_EXTENT_LIMIT), FEWEST_EXTENTS);
	uint32_t count = 0;
	for (uint32_t i = 0; count < wanted; i++) {
		uint32_t end = (uint32_t)MIN(arena_segment_start(i + 1), wanted);
		char *at = server_create_segment((size_t)(end - count) * EXTENT_SIZE,
						 &server->segment_ids[i]);
		if (!at)
			break;
		server->arena->segments[i] = (uint32_t)server->segment_ids[i];
		for (; count < end; at += EXTENT_SIZE)
			server->extents[count++] = at;
	}
	server->block_count = count * EXTENT_BLOCKS;
	return count;
}

/* Has the kernel mark the arena when the recorder dies, through a robust futex. The list is in
 * private memory, so that no traced process can change it. */
static void become_owner(struct arena *arena)
{
	static struct robust_list_head head;
	static struct robust_list entry = { &head.list };
	head = (struct robust_list_head){
		.list.next = &entry,
		.futex_offset = (long)((uintptr_t)&arena->generation.owner - (uintptr_t)&entry)
	};
	arena->generation.owner = (uint32_t)gettid();
	syscall(SYS_set_robust_list, &head, sizeof head);
}

bool server_create(uint64_t buffer_size, struct arena_server *out, struct error *err)
{
	struct arena *arena = out->arena = server_create_segment(sizeof *arena, &out->id);
	out->skipped = arena ? server_create_segment(ARENA_SKIPPED_SIZE, &out->skipped_id) : NULL;
	if (!out->skipped || !create_extents(buffer_size, out))
		return fail_os(err, "cannot create shared memory for the buffers (see 'ipcs -l')");
	arena->skipped_segment = (uint32_t)out->skipped_id;
	struct stat pid_namespace = { 0 };
	stat("/proc/self/ns/pid", &pid_namespace);
	bool cycle_counter = counter_is_reliable();
	out->ticks = cycle_counter ? target_ticks : monotonic_ns;
	arena->magic = ARENA_MAGIC;
	arena->block_count = out->block_count;
	arena->recorder_pid = (uint32_t)getpid();
	arena->pid_namespace = (uint32_t)pid_namespace.st_ino;
	arena->session.cycle_counter = cycle_counter;
	become_owner(arena);
	snprintf(out->variable, sizeof out->variable, "%d:%u", out->id, out->block_count);
	return true;
}

bool server_add_captures(struct arena_server *server, struct error *err)
{
	server->captures = server_create_segment(sizeof *server->captures, &server->capture_id);
	server->arena->capture_segment = (uint32_t)server->capture_id;
	server->arena->capturing = true;
	return server->captures || fail_os(err, "cannot create shared memory for --args");
}

static void give_segment_to(int id, uid_t user, bool read_only)
{
	struct shmid_ds segment;
	if (shmctl(id, IPC_STAT, &segment))
		return;
	segment.shm_perm.uid = user;
	segment.shm_perm.mode &= read_only ? S_IRUSR : S_IRWXU;
	shmctl(id, IPC_SET, &segment);
}

void server_give_to(const struct arena_server *server, uid_t user)
{
	give_segment_to(server->id, user, false);
	give_segment_to(server->skipped_id, user, false);
	if (server->captures)
		give_segment_to(server->capture_id, user, false);
	for (uint32_t i = 0; arena_segment_start(i) < server->block_count / EXTENT_BLOCKS; i++)
		give_segment_to(server->segment_ids[i], user, false);
}

void server_seal_segment(int id, const uid_t *user)
{
	give_segment_to(id, user ? *user : geteuid(), true);
}

bool server_has_clients(const struct arena_server *server)
{
	struct shmid_ds segment;
	return shmctl(server->id, IPC_STAT, &segment) || segment.shm_nattch > 1;
}

void server_sleep(const struct arena_server *server, uint32_t rung, uint64_t ns)
{
	syscall(SYS_futex, &server->arena->doorbell, FUTEX_WAIT, rung,
		&(struct timespec){ 0, (long)ns });
}

static void beat(union sigval server)
{
	server_beat(server.sival_ptr);
}

void server_beat_by_timer(struct arena_server *server, bool on)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = beat,
				  .sigev_value.sival_ptr = server };
	struct timespec period = { 0, on ? ARENA_PATIENCE_MS * 1000000L / 10 : 0 };
	server->has_timer =
		server->has_timer || !timer_create(CLOCK_MONOTONIC, &event, &server->timer);
	if (server->has_timer)
		timer_settime(server->timer, 0, &(struct itimerspec){ period, period }, NULL);
}

void server_wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
