#include "record/attach/ptrace_session.h"

#include <errno.h>

#include "format/attach.h"

static enum outcome stop(struct visit *visit, struct tracer *tracer, bool all)
{
	int cause = tracer_stop(tracer, all);
	if (cause == EAGAIN) {
		error_set(
			&visit->err, ERROR_OS,
			"process %d cannot be stopped safely just now: its threads are in "
			"uninterruptible sleep, or in transfers that would be cut short; try again",
			visit->pid);
		return OUTCOME_RETRY;
	}
	if (cause) {
		subject_explain_refusal(visit->pid, cause, &visit->err);
		return OUTCOME_FAILED;
	}
	implant_find(&visit->implant, tracer->caller->tid);
	return OUTCOME_DONE;
}

static enum outcome retry_later(struct visit *visit)
{
	error_set(
		&visit->err, ERROR_OS,
		"process %d was loading a library, or inside the runtime, at every try; try again",
		visit->pid);
	return OUTCOME_RETRY;
}

static enum outcome call_runtime(struct visit *visit, struct tracer *tracer)
{
	uint64_t returned;
	visit->call.function = visit->implant.base + visit->implant.entry;
	if (!tracer_call(tracer, visit->implant.stub, &visit->call, &returned)) {
		error_set(&visit->err, ERROR_OS, "process %d ended, or could not run the runtime",
			  visit->pid);
		return OUTCOME_FAILED;
	}
	long result = (long)returned;
	if (result == ATTACH_RETRY)
		return retry_later(visit);
	if (result == ATTACH_TAKEN)
		error_set(&visit->err, ERROR_OS,
			  "process %d is already being recorded; stop that first", visit->pid);
	if (result == ATTACH_NO_BUFFERS)
		error_set(&visit->err, ERROR_OS,
			  "process %d cannot map the buffers; if it limits or locks its memory, "
			  "try a smaller --buffer-size",
			  visit->pid);
	visit->process = (uint32_t)result;
	return result < 0 ? OUTCOME_FAILED : OUTCOME_DONE;
}

static void find_calls(struct visit *visit, struct tracee *thread)
{
	open_call_vec calls = unwinder_calls(visit->unwinder, thread);
	if (visit->finding_count + calls.count < FINDING_LIMIT) {
		visit->findings[visit->finding_count++] = (struct finding){ .tid = thread->tid };
		while (calls.count)
			visit->findings[visit->finding_count++] =
				(struct finding){ 0, calls.items[--calls.count] };
	}
	vec_free(&calls);
}

static enum outcome start_runtime(struct visit *visit, struct tracer *tracer)
{
	struct implant *implant = &visit->implant;
	vec_each (thread, &tracer->threads)
		if (implant->base && thread->stopped &&
		    *attach_port.pc(&thread->state) - implant->base < implant->size)
			return retry_later(visit);
	if (!implant->base && !implant_load(implant, visit->subject, tracer, &visit->err))
		return OUTCOME_FAILED;
	visit->finding_count = 0;
	visit->ticks = visit->clock();
	vec_each (thread, &tracer->threads)
		if (thread->stopped || thread->sp)
			find_calls(visit, thread);
	return call_runtime(visit, tracer);
}

void visit_run(struct visit *visit)
{
	struct tracer tracer = { .pid = visit->pid };
	bool starts = visit->call.arguments[1];
	enum outcome outcome = stop(visit, &tracer, starts);
	if (outcome == OUTCOME_DONE && starts)
		outcome = start_runtime(visit, &tracer);
	else if (outcome == OUTCOME_DONE && visit->implant.base) /* an exec leaves nothing to end */
		outcome = call_runtime(visit, &tracer);
	tracer_release(&tracer);
	visit->outcome = outcome;
}
