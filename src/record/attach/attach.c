#include "record/attach/attach.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/attach/ptrace_session.h"
#include "record/session/members.h"

/* How long to go on trying while the process is at a bad moment. */
#define RETRY_NS (2000 * MS)
/* A busy process turns its own sleds off within this time, and need not be stopped. */
#define LEAVING_NS (20 * MS)

enum { COMMAND_LIMIT = 256, NAP_US = 500, LONGEST_NAP_US = 25000 };

struct attachment {
	struct tracee tracee;
	struct ptrace_session *session;
};

struct attachment *attach_prepare(const struct record_options *options, struct error *err)
{
	struct attachment *a = xcalloc(1, sizeof *a);
	a->session = mmap(NULL, sizeof *a->session, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (a->session == MAP_FAILED)
		xmalloc_failed(sizeof *a->session);
	a->session->tracee = &a->tracee;
	if (tracee_open(options->pid, options->ignore_seccomp, !record_patches(options), &a->tracee,
			err) &&
	    injector_open(options->runtime, &a->tracee, &a->session->injector, err)) {
		a->session->unwinder = unwinder_create(&a->tracee);
		return a;
	}
	attach_free(a);
	return NULL;
}

/* The helper may outlive the recorder, so it leaves the terminal and gives up the trace's lock. */
static __attribute__((noreturn)) void run_helper(const struct recorder *r,
						 struct ptrace_session *session)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	close(r->writer.fd);
	ptrace_session_run(session);
	_exit(0);
}

/* Runs the session in a helper process, and meanwhile answers the runtime's requests. The helper's
 * exit rings the doorbell. */
static void try_session(struct recorder *r, struct ptrace_session *session)
{
	uint64_t start = monotonic_ns();
	session->outcome = OUTCOME_FAILED;
	error_set(&session->err, ERROR_OS, "the helper that was attaching to process %d died",
		  session->pid);
	pid_t helper = fork();
	if (!helper)
		run_helper(r, session);
	if (helper < 0)
		error_set_os(&session->err, "cannot start a process");
	for (uint32_t rung; rung = load_acquire(&r->server.arena->doorbell),
			    helper > 0 && !waitpid(helper, NULL, WNOHANG);) {
		server_beat(&r->server);
		recorder_answer_requests(r);
		server_sleep(&r->server, rung, 100 * MS);
	}
	r->result->stop_ns += monotonic_ns() - start;
}

static bool run_session(struct recorder *r, struct ptrace_session *session, pid_t pid,
			struct remote_call call)
{
	session->pid = pid;
	session->call = call;
	session->clock = r->server.ticks;
	for (uint64_t start = monotonic_ns(), nap = NAP_US;; nap = MIN(2 * nap, LONGEST_NAP_US)) {
		try_session(r, session);
		if (session->outcome != OUTCOME_RETRY || monotonic_ns() - start > RETRY_NS)
			return session->outcome == OUTCOME_DONE;
		usleep((useconds_t)nap);
	}
}

/* Done ahead, so that the process is not stopped while symbols are read. */
static void register_modules(struct recorder *r, struct tracee *tracee)
{
	vec_each (module, &tracee->modules) {
		const struct binary *binary = &module->sites.binary;
		struct object_file file = { binary->file.fd, module->path, binary->path,
					    (uint32_t)module->sites.functions.count,
					    module->rebuilt };
		struct error problem;
		if (record_patches(r->options))
			module->planned = plans_get(r, &file, module == tracee->modules.items);
		if (!file.function_count)
			continue;
		module->first_id = recorder_register(r, &file, &problem);
		if (!module->first_id)
			recorder_warn_about(r, "not tracing", module->path, problem.text);
		else if (module->rebuilt)
			recorder_warn_about(
				r, "names, source lines and marks may be missing from",
				module->path,
				geteuid() ? "its file is gone or out of reach, so it was read from "
					    "memory; attach as root, or give readers the same "
					    "build with -m"
					  : "its file is gone or out of reach, so it was read from "
					    "memory; give readers the same build with -m");
	}
	vec_each (warning, &tracee->warnings)
		recorder_warn(r, *warning);
}

static void add_thread_notes(slot_vec *slots, const struct ptrace_session *session,
			     const char *status, bool first)
{
	enum { THREAD_WORDS = 3 };
	uint8_t note[THREAD_WORDS * sizeof(uint64_t) + THREAD_NAME_LIMIT] = { 0 };
	const char *name = status ? status + strlen("Name:\t") : "";
	size_t size = MIN(strcspn(name, "\n"), THREAD_NAME_LIMIT);
	memcpy(note + THREAD_WORDS * sizeof(uint64_t), name, size);
	slots_add_note(slots, NOTE_THREAD, note, (uint32_t)(THREAD_WORDS * sizeof(uint64_t) + size),
		       session->ticks);
	char *command = first ? proc_read(session->pid, "cmdline", &size) : NULL;
	if (command)
		slots_add_note(slots, NOTE_PROCESS, (uint8_t *)command,
			       (uint32_t)MIN(size, COMMAND_LIMIT), session->ticks);
	free(command);
}

static uint32_t id_of(const struct recorder *r, const struct unwound_call *call)
{
	const struct tracee_module *module = call->module;
	const uint32_t first_ids[] = { module->first_id,
				       module->planned ? module->planned->first_id : 0 };
	uint32_t id = 0;
	for (size_t i = 0; !id && i < COUNT_OF(first_ids); i++)
		id = first_ids[i] ? objects_function_at(&r->objects, first_ids[i], call->function)
				  : 0;
	return id;
}

/* Adds an entry for each call that one thread was in. Returns where the next thread begins. */
static const struct stack_entry *add_calls(slot_vec *slots, const struct recorder *r,
					   const struct ptrace_session *session,
					   const struct stack_entry *at)
{
	uint64_t outer_sp = UINT64_MAX;
	for (; at < session->stacks + session->stack_entries && !at->tid; at++) {
		const struct unwound_call *call = &at->call;
		uint32_t id = id_of(r, call);
		/* A frame above its caller is on a signal stack, which a checkpoint leaves out. */
		if (!id || r->policy.states.items[id] == FUNCTION_FILTERED || call->sp >= outer_sp)
			continue;
		slots_add_event(slots, tag_make(TAG_ENTRY, id), call->sp, session->ticks);
		outer_sp = call->sp;
	}
	return at;
}

static void adopt_threads(struct recorder *r, const struct ptrace_session *session)
{
	struct block_info owner = { .process = session->process,
				    .pid = (uint32_t)session->pid,
				    .ticks = session->ticks };
	processes_add(&r->processes, &owner);
	r->drain.adopted_process = session->process;
	for (const struct stack_entry *at = session->stacks;
	     at < session->stacks + session->stack_entries;) {
		char *status = proc_read(at->tid, "status", NULL);
		slot_vec slots = { 0 };
		owner.tid = (uint32_t)at->tid;
		owner.stream = fetch_add(&r->server.arena->session.streams, 1) + 1;
		/* A thread in a container knows itself by another id. */
		long own_id = proc_number(status, "NSpid", UINT_MAX);
		map_put(&r->drain.stream_by_tid, own_id ? (uint64_t)own_id : owner.tid,
			owner.stream);
		add_thread_notes(&slots, session, status, at == session->stacks);
		at = add_calls(&slots, r, session, at + 1);
		pipeline_adopt(&r->pipeline,
			       &(struct slot_run){ &owner, 0, session->ticks, slots.items,
						   (uint32_t)slots.count, 0 });
		vec_free(&slots);
		free(status);
	}
}

/* A library that is to be patched may yet be loaded. */
static bool has_prospects(const struct recorder *r, const struct tracee *tracee)
{
	vec_each (module, &tracee->modules)
		if (module_is_traced(module))
			return true;
	return !record_patches(r->options) || r->options->patched_libraries->patterns.count;
}

bool attach_begin(struct recorder *r, struct attachment *a, struct error *err)
{
	const struct record_options *options = r->options;
	uint64_t flags = (options->call_sites ? ATTACH_CALL_SITES : 0) |
			 (options->paused ? ATTACH_PAUSED : 0) |
			 (options->no_exact_tails ? ATTACH_NO_EXACT_TAILS : 0) |
			 (record_patches(options) ? ATTACH_AT_SAFE_POINTS : 0);
	struct remote_call call = { .arguments = { (uint64_t)r->server.id, r->server.block_count,
						   a->tracee.stack_top, flags } };
	struct injector *injector = &a->session->injector;
	injector_find(injector, proc_live_thread(a->tracee.pid));
	if (!injector->base && !injector->other_entry && tracee_is_patched(&a->tracee))
		return fail(err, ERROR_OS,
			    "the sleds of process %d are in use by another tracer, such as XRay's "
			    "runtime or FLUORO_OUTPUT; turn that off first",
			    a->tracee.pid);
	server_give_to(&r->server, a->tracee.user);
	r->plans.user = a->tracee.user;
	r->plans.has_user = true;
	/* A refusal must leave an earlier trace as it is. */
	r->writer.held_back = true;
	register_modules(r, &a->tracee);
	if (!has_prospects(r, &a->tracee))
		return fail(err, ERROR_OS, "nothing in process %d can be traced", a->tracee.pid);
	if (!captures_check(&r->captures, err))
		return false;
	recorder_review_captures(r);
	if (!run_session(r, a->session, a->tracee.pid, call)) {
		*err = a->session->err;
		return tracee_blame_change(&a->tracee, err);
	}
	r->writer.held_back = false;
	objects_write_all(&r->objects);
	recorder_write_warnings(r);
	adopt_threads(r, a->session);
	activity_attached(r, injector->base, injector->size);
	return true;
}

/* Only a process that the kernel shows to have the arena and this runtime is stopped. */
static void release_process(struct recorder *r, struct ptrace_session *session, pid_t pid)
{
	if (!server_has_clients(&r->server) || !member_is(&r->server, proc_live_thread(pid)))
		return;
	injector_find(&session->injector, proc_live_thread(pid));
	if (session->injector.base && !run_session(r, session, pid, (struct remote_call){ 0 }) &&
	    member_is(&r->server, proc_live_thread(pid)))
		recorder_warn_about(r, "sleds stay on until", "the next traced call",
				    session->err.text);
}

/* The process cannot undo its lasting detours by itself. */
static void clear_detours(struct recorder *r, struct ptrace_session *session, pid_t pid)
{
	struct remote_call call = { .arguments = { 0, 0, 0, ATTACH_AT_SAFE_POINTS } };
	injector_find(&session->injector, proc_live_thread(pid));
	if (session->injector.base && !run_session(r, session, pid, call) &&
	    tracee_is_same_program(session->tracee, proc_live_thread(pid)))
		recorder_warn_about(r, "a few jumps stay in the code until", "the next --patch",
				    session->err.text);
}

void attach_end(struct recorder *r, struct attachment *a)
{
	for (uint64_t start = monotonic_ns();
	     server_has_clients(&r->server) && monotonic_ns() - start < LEAVING_NS;)
		usleep(NAP_US);
	release_process(r, a->session, a->tracee.pid);
	/* Its forked children may be in another pid namespace, or never have recorded anything. */
	pid_vec all = server_has_clients(&r->server) ? proc_list() : (pid_vec){ 0 };
	while (all.count)
		if (all.items[--all.count] != a->tracee.pid)
			release_process(r, a->session, all.items[all.count]);
	vec_free(&all);
	if (!r->plans.has_lasting)
		return;
	all = proc_list();
	vec_each (pid, &all)
		if (*pid == a->tracee.pid || proc_descends_from(*pid, a->tracee.pid))
			clear_detours(r, a->session, *pid);
	vec_free(&all);
}

void attach_free(struct attachment *attachment)
{
	if (!attachment)
		return;
	unwinder_free(attachment->session->unwinder);
	injector_free(&attachment->session->injector);
	munmap(attachment->session, sizeof *attachment->session);
	tracee_free(&attachment->tracee);
	free(attachment);
}
