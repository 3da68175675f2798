#include "record/attach/ptrace_session.h"

#include <errno.h>

#include "record/attach/refusal.h"
#include "record/attach/safe_points.h"
#include "record/attach/thread_storage.h"

/* The borrowed thread may be on a small coroutine stack, so the runtime gets one of its own. */
enum { RUNTIME_STACK_SIZE = 64 << 10, FLAGS_ARGUMENT = 3, SETUP_ARGUMENT = 4 };

static enum session_outcome stop(struct ptrace_session *session, struct ptracer *tracer, bool all)
{
	int cause = ptracer_stop(tracer, all);
	if (cause == EAGAIN) {
		error_set(
			&session->err, ERROR_OS,
			"process %d cannot be stopped safely just now: its threads are in "
			"uninterruptible sleep, or in transfers that would be cut short; try again",
			session->pid);
		return OUTCOME_RETRY;
	}
	if (cause) {
		refusal_of_ptrace(session->pid, cause, &session->err);
		return OUTCOME_FAILED;
	}
	injector_find(&session->injector, tracer->caller->tid);
	return OUTCOME_DONE;
}

static enum session_outcome retry_later(struct ptrace_session *session)
{
	error_set(
		&session->err, ERROR_OS,
		"process %d was loading a library, or inside the runtime, at every try; try again",
		session->pid);
	return OUTCOME_RETRY;
}

/* Leaves out a library that has been closed since it was looked at. */
static byte_vec make_setup(const struct tracee *tracee, pid_t tid)
{
	struct attach_setup setup = { .thread_id_offset = tracee->thread_id_offset };
	byte_vec bytes = { 0 };
	bytes_append(&bytes, &setup, sizeof setup);
	vec_each (module, &tracee->modules) {
		if (!loaded_is_still_there(tid, &module->loaded))
			continue;
		struct known_object known = module_for_runtime(module);
		bytes_append(&bytes, &known, sizeof known);
		setup.object_count++;
	}
	memcpy(bytes.items, &setup, sizeof setup);
	return bytes;
}

/* Each call maps its stack anew, since a thread may still be on that of a helper that was killed.
 */
static bool call_on_own_stack(struct ptrace_session *session, struct ptracer *tracer,
			      struct remote_call call, const byte_vec *setup, uint64_t *returned)
{
	const struct injector *injector = &session->injector;
	uint64_t memory, size = RUNTIME_STACK_SIZE + setup->count;
	if (!injector_map(injector, tracer, size, &memory, &session->err))
		return false;
	call.stack = call.arguments[SETUP_ARGUMENT] = memory + RUNTIME_STACK_SIZE;
	if (!proc_poke(tracer->caller->tid, call.stack, setup->items, setup->count) ||
	    !ptracer_call(tracer, injector->stub, &call, returned))
		return refusal_for_call(session->pid, &session->err);
	injector_unmap(injector, tracer, memory, size);
	return true;
}

static enum session_outcome call_runtime(struct ptrace_session *session, struct ptracer *tracer,
					 uint64_t entry, struct remote_call call)
{
	uint64_t returned = 0;
	byte_vec setup = call.arguments[1] ? make_setup(session->tracee, tracer->caller->tid)
					   : (byte_vec){ 0 };
	call.function = entry;
	bool called = call_on_own_stack(session, tracer, call, &setup, &returned);
	vec_free(&setup);
	if (!called)
		return OUTCOME_FAILED;
	long result = (long)returned;
	if (result == ATTACH_RETRY)
		return retry_later(session);
	if (result == ATTACH_TAKEN)
		error_set(&session->err, ERROR_OS,
			  "process %d is already being recorded; stop that first", session->pid);
	if (result == ATTACH_NO_BUFFERS)
		error_set(&session->err, ERROR_OS,
			  "process %d cannot map 1 MB of buffers; its limit on address space or on "
			  "locked memory may be used up",
			  session->pid);
	session->process = (uint32_t)result;
	return result < 0 ? OUTCOME_FAILED : OUTCOME_DONE;
}

static void find_calls(struct ptrace_session *session, struct ptraced_thread *thread)
{
	unwound_call_vec calls = unwinder_calls(session->unwinder, thread);
	if (session->stack_entries + calls.count < STACK_ENTRY_LIMIT) {
		session->stacks[session->stack_entries++] =
			(struct stack_entry){ .tid = thread->tid };
		while (calls.count)
			session->stacks[session->stack_entries++] =
				(struct stack_entry){ 0, calls.items[--calls.count] };
	}
	vec_free(&calls);
}

/* Turns off the runtime of another build, if there is one, and takes its place. */
static enum session_outcome load_runtime(struct ptrace_session *session, struct ptracer *tracer)
{
	struct injector *injector = &session->injector;
	if (!injector->other_entry &&
	    !thread_storage_is_unused(tracer, session->tracee->spare_tls_offset)) {
		refusal_for_layout(session->pid, &session->err);
		return OUTCOME_FAILED;
	}
	if (!injector_write_stub(injector, tracer, &session->err))
		return OUTCOME_FAILED;
	if (injector->other_entry) {
		enum session_outcome outcome = call_runtime(session, tracer, injector->other_entry,
							    (struct remote_call){ 0 });
		if (outcome != OUTCOME_DONE)
			return outcome;
		thread_storage_clear(tracer, session->tracee->spare_tls_offset);
	}
	return injector_load(injector, session->tracee, tracer, &session->err) ? OUTCOME_DONE
									       : OUTCOME_FAILED;
}

static enum session_outcome start_runtime(struct ptrace_session *session, struct ptracer *tracer)
{
	struct injector *injector = &session->injector;
	if (!tracee_is_same_program(session->tracee, tracer->caller->tid)) {
		refusal_for_change(session->pid, &session->err);
		return OUTCOME_FAILED;
	}
	vec_each (thread, &tracer->threads)
		if (injector->base && thread->stopped &&
		    *attach_port.pc(&thread->state) - injector->base < injector->size)
			return retry_later(session);
	enum session_outcome outcome =
		injector->base ? OUTCOME_DONE : load_runtime(session, tracer);
	if (outcome != OUTCOME_DONE)
		return outcome;
	session->stack_entries = 0;
	session->ticks = session->clock();
	vec_each (thread, &tracer->threads)
		if (thread->stopped || thread->sp)
			find_calls(session, thread);
	return call_runtime(session, tracer, injector->base + injector->entry, session->call);
}

void ptrace_session_run(struct ptrace_session *session)
{
	struct ptracer tracer = { .pid = session->pid };
	barrier_vec barriers = { 0 };
	bool starts = session->call.arguments[1];
	bool needs_safe_points = session->call.arguments[FLAGS_ARGUMENT] & ATTACH_AT_SAFE_POINTS;
	enum session_outcome outcome = stop(session, &tracer, starts || needs_safe_points);
	if (outcome == OUTCOME_DONE && needs_safe_points &&
	    !safe_points_reach(session, &tracer, starts, &barriers)) {
		error_set(&session->err, ERROR_OS,
			  "process %d cannot be patched safely just now: at every try, a thread or "
			  "one of its "
			  "signal handlers was about to run code that must change; try again",
			  session->pid);
		outcome = OUTCOME_RETRY;
	}
	if (outcome == OUTCOME_DONE && starts)
		outcome = start_runtime(session, &tracer);
	else if (outcome == OUTCOME_DONE &&
		 session->injector.base) /* an exec leaves nothing to end */
		outcome = call_runtime(session, &tracer,
				       session->injector.base + session->injector.entry,
				       session->call);
	safe_points_leave(&tracer, &barriers);
	ptracer_release(&tracer);
	session->outcome = outcome;
}
