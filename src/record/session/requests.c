/* What traced processes, and `fluoro snapshot`, ask of the recorder. */
#include <stdio.h>
#include <unistd.h>

#include "record/session/members.h"
#include "record/session/recorder.h"

enum { WARNING_LIMIT = 100 };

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
	server_beat_by_timer(&r->server, false);
	return first_id;
}

static uint32_t register_requested(struct recorder *r, const struct arena_request *request,
				   struct error *err)
{
	char *path;
	int fd = member_open_object(&r->server, &r->member_pids, request, &path, err);
	if (fd < 0)
		return 0;
	uint32_t first_id = recorder_register(
		r, &(struct object_file){ fd, request->text, path, request->function_count }, err);
	close(fd);
	free(path);
	return first_id;
}

static uint32_t carry_out(struct recorder *r, const struct arena_request *request)
{
	struct error err;
	uint32_t answer = 0;
	switch (request->kind) {
	case REQUEST_OBJECT:
		answer = register_requested(r, request, &err);
		if (!answer)
			recorder_warn_about(r, "not tracing", request->text, err.text);
		break;
	case REQUEST_PAUSE:
	case REQUEST_RESUME:
		control_log_add(&r->control_log,
				(struct control_event){ request->kind == REQUEST_PAUSE
								? CONTROL_PAUSE
								: CONTROL_RESUME,
							request->process, request->ticks, 0 });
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
	shared->answer = answer;
	if (shared->kind != REQUEST_WARNING &&
	    compare_swap(&shared->state, REQUEST_ASKED, REQUEST_ANSWERED)) {
		server_wake(&shared->state);
		return true;
	}
	store_release(&shared->state, REQUEST_FREE);
	return false;
}

void recorder_answer_requests(struct recorder *r)
{
	for (uint32_t i = 0; i < ARENA_REQUEST_COUNT; i++) {
		struct arena_request *shared = &r->server.arena->requests[i];
		uint32_t state = load_acquire(&shared->state);
		if ((state != REQUEST_ASKED && state != REQUEST_GIVEN_UP) ||
		    r->snapshots_begun >> i & 1)
			continue;
		struct arena_request request = *shared;
		request.text[sizeof request.text - 1] = '\0';
		if (request.kind == REQUEST_SNAPSHOT)
			r->snapshots_asked |= 1U << i;
		else if (!reply(shared, carry_out(r, &request)) && request.kind == REQUEST_OBJECT)
			recorder_warn_about(r, "not tracing", request.text,
					    "the recorder was stopped when it was loaded");
	}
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
