#include "record/attach/safe_points.h"

#include "base/map.h"
#include "record/session/plans.h"

/* A thread may have to wait for a core, so it is let run for longer in each round. */
enum { ROUND_LIMIT = 60, ROUND_STEP_US = 20, COMPARED_SIZE = 4 };

struct judge {
	const struct ptrace_session *session;
	bool starts;
	struct map safe;      /* the ids of the threads that are stopped at a safe point */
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

static bool must_move(void *context, struct ptraced_thread *thread)
{
	struct judge *judge = context;
	if (map_get(&judge->safe, (uint64_t)thread->tid))
		return false;
	bool is_safe = (attach_port.system_call(&thread->state) >= 0 ||
			!is_unsafe(judge, thread->tid, *attach_port.pc(&thread->state))) &&
		       will_return_safely(judge, thread);
	if (is_safe)
		map_put(&judge->safe, (uint64_t)thread->tid, true);
	return !is_safe;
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
	for (unsigned round = 1; result > 0 && round <= ROUND_LIMIT; round++)
		result = ptracer_let_run(tracer, round * ROUND_STEP_US, must_move, &judge);
	bool safe = !result;
	vec_each (thread, &tracer->threads)
		if (thread->sp)
			safe = safe && will_return_safely(&judge, thread) &&
			       hold(tracer, thread, barriers);
	mappings_free(&judge.mappings);
	map_free(&judge.safe);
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
