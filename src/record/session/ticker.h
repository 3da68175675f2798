/* The ticker is the thread that keeps the coarse clock of --resolution fresh. It lets that clock
 * sleep while the program makes few calls. When it is held up, as on a crowded machine, it notes
 * for how long, so that the trace can say where times are coarser. */
#pragma once

#include <pthread.h>

#include "record/pipeline/control_log.h"
#include "record/session/arena_server.h"

/* All zeros is one that was never started. */
struct ticker {
	const struct arena_server *server;
	uint64_t resolution_ns;
	pthread_t thread;
	bool stopping;
	pthread_mutex_t lock; /* of what follows */
	VEC(struct control_event) hold_ups;
};

bool ticker_start(struct ticker *ticker, const struct arena_server *server, uint64_t resolution_ns,
		  struct error *err);
/* Moves the hold-ups so far to the log. */
void ticker_report(struct ticker *ticker, struct control_log *control_log);
/* Reports the last of them. */
void ticker_stop(struct ticker *ticker, struct control_log *control_log);
