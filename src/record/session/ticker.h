/* The ticker keeps the coarse clock of --resolution fresh, and lets it sleep while the program
 * makes few calls. When it is held up, as on a crowded machine, it notes for how long, so that the
 * trace can say where times are coarser. A process has at most one.
 *
 * It is a thread that wakes for each tick. In some virtual machines a wake-up takes most of a
 * period, and the program would lose more than it gains. There the ticker lends the clock to the
 * recorder's other threads: they set it between small pieces of their work, and spin in place of
 * sleeping. tick_policy.h chooses between these ways, or leaves the program the real clock. */
#pragma once

#include <pthread.h>

#include "record/pipeline/control_log.h"
#include "record/session/arena_server.h"
#include "record/session/tick_policy.h"

/* For pricing events by the coarse clock, until the program has measured them. */
enum { COARSE_EVENTS_PER_CLOCK_READ = 4 };

/* All zeros is one that was never started. */
struct ticker {
	const struct arena_server *server;
	uint64_t resolution_ticks;
	struct tick_policy policy;
	long cpus;    /* of the machine; 0 if the recorder may use only one */
	int loads_fd; /* of /proc/loadavg */
	pthread_t thread;
	bool stopping, has_given_up;
	bool main_loop_sleeps; /* set by it */
	uint32_t given_up_ms;  /* so far */
	uint64_t set_at;       /* the clock's latest setting, or 0 while it sleeps */

	pthread_mutex_t lock; /* of what follows, and of the clock's falling asleep and waking */
	bool is_lent;
	VEC(struct control_event) hold_ups;
	uint64_t held_ticks;
};

/* It sets the policy's period by itself. */
bool ticker_start(struct ticker *ticker, const struct arena_server *server, uint64_t resolution_ns,
		  struct tick_policy policy, struct error *err);
bool ticker_is_lent(void);
/* For the recorder's threads to call every few microseconds of work. */
void ticker_poll(void);
/* Takes the place of a sleep of at most `ns`, while the clock is lent. */
void ticker_spin(uint64_t ns);
/* Moves the hold-ups so far to the log. */
void ticker_report(struct ticker *ticker, struct control_log *control_log);
/* Reports the last of them. */
void ticker_stop(struct ticker *ticker, struct control_log *control_log);
