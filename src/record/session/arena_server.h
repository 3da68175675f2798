/* The recorder's side of the arena: its creation, its clock and its doorbell. */
#pragma once

#include <time.h>

#include "base/error.h"
#include "format/arena.h"
#include "format/calibrate.h"

#define MS UINT64_C(1000000) /* in nanoseconds */

/* The recorder's own copy of whatever the traced processes could overwrite. */
struct host {
	struct arena *arena;
	int id;
	uint32_t block_count;
	clock_reader *ticks;
	timer_t timer;
	bool has_timer;
	char variable[32]; /* the value of ARENA_VARIABLE */
};

bool host_create(uint64_t buffer_size, struct host *out, struct error *err);
/* Whether any other process has the arena attached. */
bool host_has_guests(const struct host *host);
/* Returns early if the doorbell no longer reads `rung`. */
void host_sleep(const struct host *host, uint32_t rung, uint64_t ns);
/* Keeps the heartbeat going during work that may outlast the traced threads' patience. */
void host_beat_by_timer(struct host *host, bool on);
void host_wake(uint32_t *word);
uint64_t monotonic_ns(void);

static inline void host_beat(const struct host *host)
{
	fetch_add(&host->arena->heartbeat, 1);
}
