#include "record/attach/safe_points.h"

#include "record/session/plans.h"

enum { ROUND_LIMIT = 200, COMPARED_SIZE = 4 };

struct judge {
	const struct ptrace_session *session;
	bool starts;
	mapping_vec mappings; /* read on first use */
};

static bool is_in_stubs(struct judge *judge, pid_t tid, uint64_t pc)
{
	struct error ignored;
	if (!judge->mappings.count)
		proc_mappings(tid, &judge->mappings, &ignored);
	vec_each (mapping, &judge->mappings)
		if (pc >= mapping->start && pc < mapping->end)
			return loaded_is_stubs(tid, &judge->mappings, mapping);
	return false;
}

static bool is_unsafe(struct judge *judge, pid_t tid, uint64_t pc)
{
	const struct injector *injector = &judge->session->injector;
	const struct tracee_module *module = tracee_module_at(judge->session->tracee, pc);
	if (!module)
		return judge->starts && ((injector->base && pc - injector->base < injector->size) ||
					 is_in_stubs(judge, tid, pc));
	uint64_t address = pc - module->loaded.bias;
	struct code file = binary_code(&module->sites.binary, address);
	uint8_t bytes[COMPARED_SIZE];
	/* A relay is among the places where the code differs from its file. */
	return (judge->starts && module->planned &&
		patch_plan_splits(&module->planned->plan, address)) ||
	       (injector->base && file.size >= sizeof bytes &&
		proc_peek(tid, pc, bytes, sizeof bytes) &&
		memcmp(bytes, file.bytes, sizeof bytes) != 0);
}

static bool must_move(void *judge, struct ptraced_thread *thread)
{
	return attach_port.system_call(&thread->state) < 0 &&
	       is_unsafe(judge, thread->tid, *attach_port.pc(&thread->state));
}

/* A signal handler returns to the instruction that it interrupted. */
static bool will_return_safely(struct judge *judge, struct ptraced_thread *thread)
{
	unwound_call_vec calls = unwinder_calls(judge->session->unwinder, thread);
	const interruption_vec *interruptions = unwinder_interruptions(judge->session->unwinder);
	vec_free(&calls);
	vec_each (pc, interruptions)
		if (is_unsafe(judge, thread->tid, *pc))
			return false;
	return true;
}

static bool hold(const struct ptracer *tracer, const struct ptraced_thread *thread,
		 barrier_vec *barriers)
{
	struct barrier barrier = { .address = thread->pc };
	if (!proc_peek(thread->tid, thread->pc, barrier.original, attach_port.spin_size))
		return false;
	vec_push(barriers, barrier);
	return proc_poke(thread->tid, thread->pc, attach_port.spin, attach_port.spin_size) &&
	       ptracer_is_still_blocked(tracer, thread);
}

bool safe_points_reach(struct ptrace_session *session, struct ptracer *tracer, bool starts,
		       barrier_vec *barriers)
{
	struct judge judge = { .session = session, .starts = starts };
	int result = 1;
	for (unsigned round = 0; result > 0 && round < ROUND_LIMIT; round++)
		result = ptracer_let_run(tracer, must_move, &judge);
	bool safe = !result;
	vec_each (thread, &tracer->threads)
		if (thread->stopped || thread->sp)
			safe = safe && will_return_safely(&judge, thread);
	vec_each (thread, &tracer->threads)
		if (thread->sp)
			safe = safe && hold(tracer, thread, barriers);
	mappings_free(&judge.mappings);
	return safe;
}

/* Backwards, since several threads may share a place. */
void safe_points_leave(const struct ptracer *tracer, barrier_vec *barriers)
{
	for (; barriers->count; barriers->count--)
		proc_poke(proc_live_thread(tracer->pid), vec_last(barriers)->address,
			  vec_last(barriers)->original, attach_port.spin_size);
	vec_free(barriers);
}
