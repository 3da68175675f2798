#include "record/session/arena_client.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SEGMENT_PATH "/SYSV00000000"

enum { NAP_MS = 10, PATIENCE_MS = 5 * ARENA_PATIENCE_MS };

static bool is_at_work(const struct arena *arena)
{
	return !load_acquire(&arena->finished) &&
	       !(load_acquire(&arena->generation.owner) & FUTEX_OWNER_DIED);
}

bool client_is_segment(const struct mapping *mapping)
{
	return !strncmp(mapping->path, SEGMENT_PATH, strlen(SEGMENT_PATH)) && !mapping->offset;
}

struct arena *client_find_arena(const mapping_vec *mappings)
{
	vec_each (mapping, mappings) {
		if (!client_is_segment(mapping) ||
		    mapping->end - mapping->start < sizeof(struct arena))
			continue;
		struct arena *arena = shmat((int)mapping->inode, NULL, 0);
		if (arena == MAP_FAILED)
			continue;
		if (arena->magic == ARENA_MAGIC && is_at_work(arena))
			return arena;
		shmdt(arena);
	}
	return NULL;
}

struct client_wait {
	struct arena *arena;
	uint32_t heartbeat, idle_ms;
};

/* False once the recorder has gone, or stood still for too long. */
static bool wait_on(struct client_wait *waiting, uint32_t *word, uint32_t value)
{
	struct arena *arena = waiting->arena;
	fetch_add(&arena->doorbell, 1);
	syscall(SYS_futex, &arena->doorbell, FUTEX_WAKE, 1);
	syscall(SYS_futex, word, FUTEX_WAIT, value, &(struct timespec){ 0, NAP_MS * 1000000L });
	uint32_t heartbeat = load_relaxed(&arena->heartbeat);
	waiting->idle_ms = heartbeat == waiting->heartbeat ? waiting->idle_ms + NAP_MS : 0;
	waiting->heartbeat = heartbeat;
	return waiting->idle_ms < PATIENCE_MS &&
	       !(load_acquire(&arena->generation.owner) & FUTEX_OWNER_DIED);
}

/* The claim has no request if the recorder did not answer. */
static struct request_claim ask(struct client_wait *waiting)
{
	struct request_claim claim;
	while (!(claim = request_claim(waiting->arena)).request)
		if (!wait_on(waiting, &waiting->arena->magic, ARENA_MAGIC))
			return claim;
	claim.request->kind = REQUEST_SNAPSHOT;
	request_move(claim, REQUEST_WRITING, REQUEST_ASKED);
	while (request_is(claim, REQUEST_ASKED) &&
	       wait_on(waiting, &claim.request->state, claim.ticket + REQUEST_ASKED))
		continue;
	return request_move(claim, REQUEST_ASKED, REQUEST_GIVEN_UP) ? (struct request_claim){ 0 }
								    : claim;
}

static char *ask_for_snapshot(struct arena *arena, struct error *err)
{
	struct client_wait waiting = { .arena = arena };
	struct request_claim claim;
	char *text = NULL;
	bool saved;
	do {
		free(text);
		claim = ask(&waiting);
		if (!claim.request) {
			error_set(
				err, ERROR_OS,
				"the recorder (process %u) does not answer: it is stopped, or has "
				"just ended",
				arena->recorder_pid);
			return NULL;
		}
		text = xstrndup(claim.request->text, sizeof claim.request->text);
		saved = claim.request->answer;
	} while (!request_move(claim, REQUEST_ANSWERED, REQUEST_FREE));
	if (saved)
		return text;
	error_set(err, ERROR_OS, "no snapshot was saved: %s", text);
	free(text);
	return NULL;
}

char *client_snapshot(pid_t pid, struct error *err)
{
	mapping_vec mappings = { 0 };
	char *path = NULL;
	if (proc_mappings(pid, &mappings, err) && proc_share_ipc(pid, err)) {
		struct arena *arena = client_find_arena(&mappings);
		if (arena) {
			path = ask_for_snapshot(arena, err);
			shmdt(arena);
		} else {
			error_set(err, ERROR_OS,
				  "process %d is neither a recorder nor being recorded by one; "
				  "start one with 'fluoro record --ring 16M -p %d'",
				  pid, pid);
		}
	}
	mappings_free(&mappings);
	return path;
}
