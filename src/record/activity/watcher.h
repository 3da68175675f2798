/* The watcher is a thread of the recorder that follows the traced threads' states, by switches.h or
 * else by stalls.h. It is a thread because a wait can only be inspected while it lasts, and the
 * main loop may be asleep or busy for longer than that. One lock covers all that it has. */
#pragma once

#include <pthread.h>

#include "record/activity/stalls.h"
#include "record/activity/switches.h"

enum watch_method { WATCH_SWITCHES, WATCH_STALLS };

struct watcher {
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t thread;
	bool started, stopping, is_relieved;
	enum watch_method method;
	struct watched_threads threads;
	struct inspector inspector;
	struct switches switches;
	struct stalls stalls;
	struct clock_pair last_round, rate_from;
};

/* For a running process or, if `pid` is 0, for the children to come. Returns 0, or the error that
 * kept it from using perf events. */
int watcher_start(struct watcher *watcher, const struct arena_server *server, pid_t pid,
		  struct sampling sampling);
/* The functions below need the lock. */
bool watcher_round(struct watcher *watcher);
/* Settles the threads' time so far. Open waits are left, unless `all` is set. */
void watcher_settle(struct watcher *watcher, bool all);
/* The thread that writes that block, or NULL if it is not known yet. */
struct watched_thread *watcher_owner_of(struct watcher *watcher, const struct block_info *block);
/* Goes on without perf events, which cost the program too much. */
void watcher_use_stalls(struct watcher *watcher);

/* A thread that never sleeps calls this often, to make the rounds itself. That spares it the
 * wake-ups of the watcher's thread, until it calls with false. It must not hold the lock. */
void watcher_relieve(struct watcher *watcher, bool relieved);
void watcher_free(struct watcher *watcher);
