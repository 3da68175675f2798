/* The state of a recording, with every part of the recorder in it. record.c connects the parts,
 * loop.c runs them in rounds, and requests.c answers the traced processes. Private to src/record.
 */
#pragma once

#include "record/activity/activity.h"
#include "record/notices.h"
#include "record/pipeline/drain.h"
#include "record/pipeline/pacer.h"
#include "record/policy/captures.h"
#include "record/record.h"
#include "record/session/plans.h"
#include "record/session/ticker.h"
#include "trace/clock_rate.h"

/* Since when a request has been in the same state. */
struct request_watch {
	uint32_t state;
	uint64_t since_ns;
};

struct recorder {
	const struct record_options *options;
	struct record_result *result;
	const struct program *program; /* NULL after attaching */
	struct arena_server server;
	struct trace_writer writer;
	struct objects objects;
	struct plans plans;
	struct processes processes;
	struct map member_pids; /* for member_open_object */
	struct control_log control_log;
	struct patch_policy policy;
	struct captures captures;
	struct overhead_controller overhead;
	struct call_filter call_filter;
	struct flight flight;
	struct pipeline pipeline;
	struct drain drain;
	struct pacer pacer;
	struct ticker ticker;
	double clock_read_ns;
	struct timer_cost timer_cost; /* measured only for --overhead and --resolution */
	struct activity activity;
	struct clock_rate clock_rate;
	bool said_step;
	struct notices notices;
	string_vec warnings;
	size_t warnings_written;
	pid_t child; /* 0 once it has ended */
	bool has_descendants, said_waiting;
	uint64_t started_ns, last_traced_ns, dropped;
	struct request_watch request_watches[ARENA_REQUEST_COUNT];
	uint32_t snapshot_notes;
	/* A bit for each request for a snapshot: new ones, and those whose window is being written.
	 */
	uint32_t snapshots_asked, snapshots_begun;
};

struct attachment;

/* How much of the recording's start is left out. Attaching has waited that long beforehand. */
static inline uint64_t recorder_delay_ns(const struct recorder *r)
{
	return r->options->pid ? 0 : r->options->delay_ns;
}

/* Reads both clocks, and brings whatever depends on their rate up to date. */
void recorder_calibrate(struct recorder *r);
/* Records until there is nothing left to, or it is told to stop. */
void recorder_run(struct recorder *r);
/* Turns the processes' sleds off and writes the rest. `attachment` may be NULL. */
void recorder_finish(struct recorder *r, struct attachment *attachment);

/* Tells the user, and stores the warning in the trace. A repeated message is left out. */
void recorder_warn(struct recorder *r, const char *message);
/* Stores the warnings that came before the trace file was begun. */
void recorder_write_warnings(struct recorder *r);
void recorder_warn_about(struct recorder *r, const char *what, const char *path,
			 const char *reason);
/* Returns the object's first function id, or 0. */
uint32_t recorder_register(struct recorder *r, const struct object_file *file, struct error *err);
/* Warns of what --args cannot record in the objects so far. */
void recorder_review_captures(struct recorder *r);
/* Answers all requests but those for a snapshot, which it adds to `snapshots_asked`. */
void recorder_answer_requests(struct recorder *r);
/* Answers those in `snapshots_begun`. */
void recorder_answer_snapshots(struct recorder *r);
