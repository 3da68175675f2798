/* The entry point for `fluoro record -p`. It runs on a thread that was stopped at any instruction,
 * perhaps inside libc with a lock held. The dynamic loader does not know of this copy of
 * libfluoro.so, and has run none of its constructors. */
#include "arch/port.h"
#include "format/attach.h"
#include "runtime/events/contexts.h"
#include "runtime/events/thread.h"
#include "runtime/patch/detours.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/loader.h"
#include "runtime/recording.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"

struct attach_call {
	uint64_t segment, blocks, stack_top, flags;
	const struct attach_setup *setup;
	long result;
};

static long start(const struct attach_call *call)
{
	static char *environment[4];
	environment[0] = call->flags & ATTACH_CALL_SITES ? CALL_SITES_VARIABLE "=1" : "";
	environment[1] = call->flags & ATTACH_PAUSED ? PAUSED_VARIABLE "=1" : "";
	environment[2] = call->flags & ATTACH_NO_EXACT_TAILS ? EXACT_TAILS_VARIABLE "=0" : "";
	if (!process.attached) {
		startup_keep_late((uintptr_t)call->stack_top, environment);
		thread_id_offset = (uintptr_t)call->setup->thread_id_offset;
		thread_prepare(false);
		clock_start();
		process.attached = true;
		process.hook_more = contexts_hook;
	}
	/* If the recorder dies here, the other threads resume. The lock keeps them from patching
	 * while the state is half replaced. */
	struct signal_mask saved;
	generation_lock(&saved);
	loader_forget();
	struct backend *backend = arena_backend_open(call->segment, call->blocks);
	generation_unlock(!backend, &saved);
	if (!backend)
		return ATTACH_NO_BUFFERS;
	/* Keep counting, so that threads see a new process number and start new streams. */
	backend->session->processes = process.number;
	loader_setup = call->setup;
	recording_trace(backend);
	loader_setup = NULL;
	return (long)process.number;
}

static void serve(void *argument)
{
	struct attach_call *call = argument;
	if (process.backend && !generation_apply())
		call->result = ATTACH_RETRY;
	else if (process.backend && process_is_recording())
		call->result = ATTACH_TAKEN;
	if (call->result)
		return;
	if (call->flags & ATTACH_AT_SAFE_POINTS)
		detours_clear_lasting();
	if (call->blocks)
		call->result = loader_is_settled() ? start(call) : ATTACH_RETRY;
}

long fluoro_attach_v1(uint64_t segment, uint64_t blocks, uint64_t stack_top, uint64_t flags,
		      const struct attach_setup *setup)
{
	struct attach_call call = { segment, blocks, stack_top, flags, setup, 0 };
	port_start();
	port_call_saving_vectors(serve, &call);
	return call.result;
}
