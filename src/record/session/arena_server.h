/* The recorder's side of the arena, the memory that it shares with traced processes. It creates the
 * arena, chooses the clock, sleeps on the doorbell that clients ring, and keeps up the heartbeat
 * that tells them it is alive. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/error.h"
#include "format/arena.h"
#include "format/calibrate.h"
#include "format/capture.h"

#define MS UINT64_C(1000000) /* in nanoseconds */

/* The recorder's own copy of whatever the traced processes could overwrite. */
struct arena_server {
	struct arena *arena;
	int id;
	uint32_t block_count;
	int segment_ids[ARENA_SEGMENT_COUNT], skipped_id, capture_id;
	char *extents[ARENA_EXTENT_LIMIT];
	uint32_t *skipped;              /* an enum skip for each function id */
	struct capture_table *captures; /* NULL without --args */
	clock_reader *ticks;
	timer_t timer;
	bool has_timer;
	char variable[32]; /* the value of ARENA_VARIABLE */
};

bool server_create(uint64_t buffer_size, struct arena_server *out, struct error *err);
bool server_add_captures(struct arena_server *server, struct error *err);
/* Lets that user's processes attach the arena. */
void server_give_to(const struct arena_server *server, uid_t user);
/* A segment takes memory only where it is used. NULL with errno set on failure. */
void *server_create_segment(size_t size, int *id);
/* Makes it read-only for whoever attaches it from now on. `user` may be NULL for this one. */
void server_seal_segment(int id, const uid_t *user);
/* Whether any other process has the arena attached. */
bool server_has_clients(const struct arena_server *server);
/* Returns early if the doorbell no longer reads `rung`. */
void server_sleep(const struct arena_server *server, uint32_t rung, uint64_t ns);
/* Keeps the heartbeat going during work that may outlast the traced threads' patience. */
void server_beat_by_timer(struct arena_server *server, bool on);
void server_wake(uint32_t *word);
uint64_t monotonic_ns(void);

static inline void server_beat(const struct arena_server *server)
{
	fetch_add(&server->arena->heartbeat, 1);
}

static inline struct block_info *server_block(const struct arena_server *server, uint32_t index)
{
	return extent_info(server->extents[index / EXTENT_BLOCKS], index % EXTENT_BLOCKS);
}

static inline struct slot *server_slots(const struct arena_server *server, uint32_t index)
{
	return extent_slots(server->extents[index / EXTENT_BLOCKS], index % EXTENT_BLOCKS);
}
