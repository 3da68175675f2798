/* What traced processes, and `fluoro snapshot`, ask of the recorder. */
#include <stdio.h>
#include <unistd.h>

#include "record/session/members.h"
#include "record/session/recorder.h"

enum { WARNING_LIMIT = 100 };

/* How long a client may take to read an answer. It loses nothing by being too slow. */
#define READING_NS (200 * MS)
/* A client that was only stopped while it wrote could spoil the next request, and one that asks
 * again gets a second snapshot. These are rare, so their slots are left for longer. */
#define WRITING_NS (ARENA_PATIENCE_MS * MS)

void recorder_warn(struct recorder *r, const char *message)
{
	vec_each (earlier, &r->warnings)
		if (!strcmp(*earlier, message))
			return;
	if (r->warnings.count == WARNING_LIMIT)
		return;
	vec_push(&r->warnings, xstrdup(message));
	r->options->say(message);
	recorder_write_warnings(r);
}

void recorder_write_warnings(struct recorder *r)
{
	for (; r->writer.started && r->warnings_written < r->warnings.count;
	     r->warnings_written++) {
		const char *message = r->warnings.items[r->warnings_written];
		trace_writer_chunk(&r->writer, (struct chunk_header){ .type = CHUNK_WARNING },
				   message, strlen(message));
	}
}

void recorder_warn_about(struct recorder *r, const char *what, const char *path, const char *reason)
{
	char *message = xasprintf("%s %s: %s", what, path, reason);
	recorder_warn(r, message);
	free(message);
}

uint32_t recorder_register(struct recorder *r, const struct object_file *file, struct error *err)
{
	/* A large binary's symbols take seconds to read. */
	server_beat_by_timer(&r->server, true);
	uint32_t first_id = objects_register(&r->objects, file, err);
	policy_register(&r->policy);
	captures_register(&r->captures);
	server_beat_by_timer(&r->server, false);
	return first_id;
}

void recorder_review_captures(struct recorder *r)
{
	captures_review(&r->captures);
	vec_each (warning, &r->captures.warnings)
		recorder_warn(r, *warning);
	strings_free(&r->captures.warnings);
}

static bool register_requested(struct recorder *r, const struct arena_request *request,
			       uint32_t *answer, struct error *err)
{
	char *path;
	int fd = member_open_object(&r->server, &r->member_pids, request, &path, err);
	if (fd < 0)
		return false;
	/* It waits for the answer, so even a short-lived process is still there to be watched. */
	processes_locate(&r->processes, request->pid,
			 (pid_t)(map_get(&r->member_pids, map_pair(request->process, request->pid))
					 ?: request->pid));
	struct object_file file = { fd, request->text, path, request->function_count, false };
	if (request->kind == REQUEST_OBJECT)
		*answer = recorder_register(r, &file, err);
	else
		*answer = plans_get(r, &file, request->kind == REQUEST_PROGRAM_PLAN)->segment;
	close(fd);
	free(path);
	return *answer || request->kind != REQUEST_OBJECT;
}

static uint32_t carry_out(struct recorder *r, const struct arena_request *request)
{
	struct error err;
	uint32_t answer = 0;
	switch (request->kind) {
	case REQUEST_OBJECT:
	case REQUEST_PROGRAM_PLAN:
	case REQUEST_LIBRARY_PLAN:
		if (!register_requested(r, request, &answer, &err))
			recorder_warn_about(r, "not tracing", request->text, err.text);
		recorder_review_captures(r);
		recorder_write_warnings(r);
		break;
	case REQUEST_FUNCTION:
		server_beat_by_timer(&r->server, true);
		answer = policy_pin(&r->policy, request->text);
		server_beat_by_timer(&r->server, false);
		break;
	default:
		recorder_warn(r, request->text);
	}
	return answer;
}

/* False if no one is waiting for it. */
static bool reply(struct arena_request *shared, uint32_t answer)
{
	uint32_t state = load_relaxed(&shared->state);
	struct request_claim claim = { shared, state - state % REQUEST_TICKET_STEP };
	shared->answer = answer;
	if (shared->kind != REQUEST_WARNING &&
	    request_move(claim, REQUEST_ASKED, REQUEST_ANSWERED)) {
		server_wake(&shared->state);
		return true;
	}
	store_release(&shared->state, claim.ticket + REQUEST_FREE);
	return false;
}

/* Time decides, because a client in another pid namespace cannot be asked after. */
static void reclaim_if_stale(struct arena_request *shared, uint32_t state,
			     struct request_watch *watch)
{
	uint64_t now = monotonic_ns();
	uint32_t step = state % REQUEST_TICKET_STEP;
	bool is_cheap = step == REQUEST_ANSWERED && load_relaxed(&shared->kind) != REQUEST_SNAPSHOT;
	if (state != watch->state)
		*watch = (struct request_watch){ state, now };
	else if (now - watch->since_ns > (is_cheap ? READING_NS : WRITING_NS))
		compare_swap(&shared->state, state, state - step + REQUEST_FREE);
}

static void warn_of_losses(struct recorder *r)
{
	if (load_relaxed(&r->server.arena->lost_pauses))
		recorder_warn(r, "some calls of fluoro_start and fluoro_stop are not in the trace, "
				 "because the recorder was held up; calls that were open then may "
				 "have wrong times");
	if (load_relaxed(&r->server.arena->lost_warnings))
		recorder_warn(r, "some warnings from the program were lost, because the recorder "
				 "was held up");
}

void recorder_answer_requests(struct recorder *r)
{
	for (uint32_t i = 0; i < ARENA_REQUEST_COUNT; i++) {
		struct arena_request *shared = &r->server.arena->requests[i];
		uint32_t state = load_acquire(&shared->state), step = state % REQUEST_TICKET_STEP;
		if (step == REQUEST_FREE || r->snapshots_begun >> i & 1)
			continue;
		if (step != REQUEST_ASKED && step != REQUEST_GIVEN_UP) {
			reclaim_if_stale(shared, state, &r->request_watches[i]);
			continue;
		}
		struct arena_request request = *shared;
		request.text[sizeof request.text - 1] = '\0';
		if (request.kind == REQUEST_SNAPSHOT)
			r->snapshots_asked |= 1U << i;
		else if (!reply(shared, carry_out(r, &request)) && request.inode)
			recorder_warn_about(r, "not tracing", request.text,
					    "the recorder was stopped when it was loaded");
	}
	warn_of_losses(r);
}

void recorder_answer_snapshots(struct recorder *r)
{
	int failure = (int)r->writer.header.write_errno;
	char *path = lrealpath(r->writer.path);
	for (uint32_t i = 0; i < ARENA_REQUEST_COUNT; i++) {
		struct arena_request *shared = &r->server.arena->requests[i];
		if (!(r->snapshots_begun >> i & 1))
			continue;
		if (failure)
			snprintf(shared->text, sizeof shared->text, "cannot write %s: %s", path,
				 strerror(failure));
		else
			snprintf(shared->text, sizeof shared->text, "%s",
				 r->writer.started ? path : "nothing with sleds has run yet");
		reply(shared, !failure && r->writer.started);
	}
	r->snapshots_begun = 0;
	free(path);
}
