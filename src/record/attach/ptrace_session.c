#include "record/attach/ptrace_session.h"

#include <errno.h>

#include "format/attach.h"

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
		tracee_explain_refusal(session->pid, cause, &session->err);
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

static enum session_outcome call_runtime(struct ptrace_session *session, struct ptracer *tracer)
{
	uint64_t returned;
	session->call.function = session->injector.base + session->injector.entry;
	if (!ptracer_call(tracer, session->injector.stub, &session->call, &returned)) {
		error_set(&session->err, ERROR_OS, "process %d ended, or could not run the runtime",
			  session->pid);
		return OUTCOME_FAILED;
	}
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

static enum session_outcome start_runtime(struct ptrace_session *session, struct ptracer *tracer)
{
	struct injector *injector = &session->injector;
	vec_each (thread, &tracer->threads)
		if (injector->base && thread->stopped &&
		    *attach_port.pc(&thread->state) - injector->base < injector->size)
			return retry_later(session);
	if (!injector->base && !injector_load(injector, session->tracee, tracer, &session->err))
		return OUTCOME_FAILED;
	session->stack_entries = 0;
	session->ticks = session->clock();
	vec_each (thread, &tracer->threads)
		if (thread->stopped || thread->sp)
			find_calls(session, thread);
	return call_runtime(session, tracer);
}

void ptrace_session_run(struct ptrace_session *session)
{
	struct ptracer tracer = { .pid = session->pid };
	bool starts = session->call.arguments[1];
	enum session_outcome outcome = stop(session, &tracer, starts);
	if (outcome == OUTCOME_DONE && starts)
		outcome = start_runtime(session, &tracer);
	else if (outcome == OUTCOME_DONE &&
		 session->injector.base) /* an exec leaves nothing to end */
		outcome = call_runtime(session, &tracer);
	ptracer_release(&tracer);
	session->outcome = outcome;
}
