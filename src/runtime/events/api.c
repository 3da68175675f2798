#include "runtime/events/api.h"

#include "format/api.h"
#include "runtime/buffer/arena_map.h"
#include "runtime/buffer/memory_lock.h"
#include "runtime/events/thread.h"
#include "runtime/patch/generation.h"

static void note_name(enum note_type type, const uint64_t *value, const char *name, size_t limit)
{
	size_t length = 0;
	while (name && length < limit && name[length])
		length++;
	thread_note(type, value, value ? 1 : 0, name, length);
}

/* A tail call into untraced code may still be open. If it has returned, it is ended before the
 * mark, so that the mark is not shown inside it. If it is this API call, it ends with the mark. */
static void note_mark(enum api_call call, const char *name, uint64_t value, uintptr_t sp,
		      uintptr_t return_address)
{
	struct tail_watch *watch = &this_thread.watch;
	uint64_t watched = watch->sp;
	bool is_this_call = watched && return_address == watch->return_address;
	bool is_over = !is_this_call && thread_owns_address(watch->sp) && thread_owns_address(sp) &&
		       sp >= watched;
	if (is_over)
		thread_note(NOTE_CALL_OVER, &watched, 1, NULL, 0);
	if (call == API_SPAN_END)
		thread_note(NOTE_SPAN_END, NULL, 0, NULL, 0);
	else
		note_name(call == API_MARK ? NOTE_INSTANT : NOTE_SPAN_BEGIN, &value, name,
			  MARK_NAME_LIMIT);
	if (is_this_call)
		thread_record(TAG_RETURN, watch->sp, true);
	if (is_this_call || is_over)
		watch->sp = 0;
}

static bool snapshot(void)
{
	if (!process.backend->request_snapshot)
		return false;
	thread_note(NOTE_SNAPSHOT, NULL, 0, NULL, 0);
	process.backend->request_snapshot();
	return true;
}

static bool trace_function(const char *name)
{
	bool known = !process.backend->want_function || process.backend->want_function(name);
	generation_apply_now();
	return known;
}

static bool handle(const char *name, uint64_t value, enum api_call call)
{
	if (generation_is_due())
		generation_apply();
	if (call == API_TRIM_BUFFERS || call == API_UNLOCK_BUFFERS) {
		process_is_recording(); /* a forked child joins the recording first */
		BLOCK_SIGNALS_IN_SCOPE();
		(call == API_TRIM_BUFFERS ? arena_map_trim : memory_unlock_runtime)();
		if (value)
			*(struct memory_range *)(uintptr_t)value = memory_of_runtime();
		return true;
	}
	if (!thread_ready())
		return false;
	switch (call) {
	case API_IS_RECORDING:
		return !load_relaxed(&generation_paused);
	case API_START:
	case API_STOP:
		generation_pause(call == API_STOP);
		return true;
	case API_SNAPSHOT:
		return snapshot();
	case API_TRACE_FUNCTION:
		return name && trace_function(name);
	case API_NAME_THREAD:
		note_name(NOTE_THREAD_NAME, NULL, name, THREAD_NAME_LIMIT);
		return true;
	case API_MARK:
	case API_SPAN_BEGIN:
	case API_SPAN_END:
		if (load_relaxed(&generation_paused))
			return false;
		note_mark(call, name, value, (uintptr_t)__builtin_dwarf_cfa(),
			  (uintptr_t)__builtin_return_address(0));
		return true;
	default:
		return false;
	}
}

void api_connect(uintptr_t pointer)
{
	store_release((api_handler **)pointer, handle);
}
