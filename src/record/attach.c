#include "record/attach.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/implant.h"
#include "attach/unwinder.h"
#include "format/attach.h"

#define MS UINT64_C(1000000)
/* How long to go on trying while the process is at a bad moment. */
#define RETRY_NS (2000 * MS)
/* A busy process turns its own sleds off within this time, and need not be stopped. */
#define LEAVING_NS (20 * MS)

enum { BUFFER_SIZE = 128 << 20, BLOCKS_PER_THREAD = 4, COMMAND_LIMIT = 256, NAP_US = 500 };

struct found_thread {
	pid_t tid;
	open_call_vec calls;
};

struct attachment {
	struct subject subject;
	struct implant implant;
	struct unwinder *unwinder;
	VEC(struct found_thread) threads;
	uint64_t ticks; /* at which they were in those calls */
	uint32_t process;
};

enum outcome { OUTCOME_FAILED, OUTCOME_DONE, OUTCOME_RETRY };

/* One stop of a process, on a thread of its own. */
struct visit {
	struct recorder *recorder;
	struct attachment *attachment;
	struct tracer tracer;
	enum outcome (*work)(struct visit *visit);
	enum outcome outcome;
	uint32_t over;
	struct error err;
};

struct attachment *attach_prepare(const struct record_options *options, struct error *err)
{
	struct attachment *a = xcalloc(1, sizeof *a);
	if (subject_open(options->pid, options->ignore_seccomp, &a->subject, err) &&
	    implant_open(options->runtime, &a->subject, &a->implant, err)) {
		a->unwinder = unwinder_create(&a->subject);
		return a;
	}
	attach_free(a);
	return NULL;
}

/* Smaller than usual, since a process that locks its memory would make all of it resident. */
uint64_t attach_buffer_size(const struct attachment *attachment)
{
	return MAX(BUFFER_SIZE,
		   (uint64_t)attachment->subject.thread_count * BLOCKS_PER_THREAD * BLOCK_SPAN);
}

static enum outcome stop(struct visit *visit, bool all)
{
	int cause = tracer_stop(&visit->tracer, all);
	if (cause == EAGAIN) {
		error_set(
			&visit->err, ERROR_OS,
			"process %d cannot be stopped safely just now: its threads are in "
			"uninterruptible sleep, or in transfers that would be cut short; try again",
			visit->tracer.pid);
		return OUTCOME_RETRY;
	}
	if (cause)
		subject_explain_refusal(visit->tracer.pid, cause, &visit->err);
	return cause ? OUTCOME_FAILED : OUTCOME_DONE;
}

static enum outcome retry_later(struct visit *visit)
{
	error_set(&visit->err, ERROR_OS, "process %d was loading a library at every try; try again",
		  visit->tracer.pid);
	return OUTCOME_RETRY;
}

static enum outcome call_runtime(struct visit *visit, struct remote_call call, long *result)
{
	const struct implant *implant = &visit->attachment->implant;
	pid_t pid = visit->tracer.pid;
	uint64_t returned;
	call.function = implant->base + implant->entry;
	if (!tracer_call(&visit->tracer, implant->stub, &call, &returned)) {
		error_set(&visit->err, ERROR_OS, "process %d ended, or could not run the runtime",
			  pid);
		return OUTCOME_FAILED;
	}
	*result = (long)returned;
	if (*result == ATTACH_TAKEN)
		error_set(&visit->err, ERROR_OS,
			  "process %d is already being recorded; stop that first", pid);
	if (*result == ATTACH_NO_BUFFERS)
		error_set(&visit->err, ERROR_OS,
			  "process %d cannot map the buffers; if it limits or locks its memory, "
			  "try a smaller --buffer-size",
			  pid);
	if (*result == ATTACH_RETRY)
		return retry_later(visit);
	return *result < 0 ? OUTCOME_FAILED : OUTCOME_DONE;
}

static void forget_threads(struct attachment *a)
{
	vec_each (thread, &a->threads)
		vec_free(&thread->calls);
	vec_free(&a->threads);
}

static enum outcome start_runtime(struct visit *visit)
{
	struct attachment *a = visit->attachment;
	const struct record_options *options = visit->recorder->options;
	const struct host *host = &visit->recorder->host;
	enum outcome outcome = stop(visit, true);
	if (outcome != OUTCOME_DONE)
		return outcome;
	implant_find(&a->implant, visit->tracer.caller->tid);
	vec_each (thread, &visit->tracer.threads)
		if (a->implant.base && thread->stopped &&
		    *attach_port.pc(&thread->state) - a->implant.base < a->implant.size)
			return retry_later(visit);
	if (!a->implant.base &&
	    !implant_load(&a->implant, &a->subject, &visit->tracer, &visit->err))
		return OUTCOME_FAILED;
	forget_threads(a);
	vec_each (thread, &visit->tracer.threads)
		if (thread->stopped || thread->sp)
			vec_push(&a->threads,
				 (struct found_thread){ thread->tid,
							unwinder_calls(a->unwinder, thread) });
	a->ticks = host->ticks();
	uint64_t flags = (options->call_sites ? ATTACH_CALL_SITES : 0) |
			 (options->paused ? ATTACH_PAUSED : 0);
	long process = 0;
	outcome = call_runtime(
		visit,
		(struct remote_call){ .arguments = { (uint64_t)host->id, host->block_count,
						     a->subject.stack_top, flags } },
		&process);
	a->process = (uint32_t)process;
	return outcome;
}

static enum outcome stop_runtime(struct visit *visit)
{
	long ignored;
	enum outcome outcome = stop(visit, false);
	if (outcome != OUTCOME_DONE)
		return outcome;
	/* After an exec there is nothing to stop. */
	implant_find(&visit->attachment->implant, visit->tracer.caller->tid);
	return visit->attachment->implant.base
		       ? call_runtime(visit, (struct remote_call){ 0 }, &ignored)
		       : OUTCOME_DONE;
}

static void *run_visit(void *argument)
{
	struct visit *visit = argument;
	uint32_t *doorbell = &visit->recorder->host.arena->doorbell;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	uint64_t start = monotonic_ns();
	visit->outcome = visit->work(visit);
	tracer_release(&visit->tracer);
	visit->recorder->result->stop_ns += monotonic_ns() - start;
	store_release(&visit->over, true);
	fetch_add(doorbell, 1);
	host_wake(doorbell);
	return NULL;
}

/* Meanwhile this thread answers what the runtime asks. */
static bool pay_visit(struct recorder *r, struct attachment *a, pid_t pid,
		      enum outcome (*work)(struct visit *), struct error *err)
{
	for (uint64_t start = monotonic_ns(), nap = NAP_US;; nap *= 2) {
		struct visit visit = {
			.recorder = r, .attachment = a, .tracer.pid = pid, .work = work
		};
		pthread_t thread;
		errno = pthread_create(&thread, NULL, run_visit, &visit);
		if (errno)
			return fail_os(err, "cannot start a thread");
		for (uint32_t rung;
		     rung = load_acquire(&r->host.arena->doorbell), !load_acquire(&visit.over);) {
			host_beat(&r->host);
			recorder_answer_requests(r);
			host_sleep(&r->host, rung, 100 * MS);
		}
		pthread_join(thread, NULL);
		*err = visit.err;
		if (visit.outcome != OUTCOME_RETRY || monotonic_ns() - start > RETRY_NS)
			return visit.outcome == OUTCOME_DONE;
		usleep((useconds_t)MIN(nap, 50 * NAP_US));
	}
}

/* Done ahead, so that the process is not stopped while symbols are read. */
static void admit_modules(struct recorder *r, struct subject *subject)
{
	vec_each (module, &subject->modules) {
		struct arena_request request = { .function_count =
							 (uint32_t)module->binary.functions.count };
		struct stat file;
		struct error ignored;
		if (!request.function_count || fstat(module->binary.file.fd, &file))
			continue;
		request.inode = file.st_ino;
		snprintf(request.text, sizeof request.text, "%s", module->open_path);
		module->first_id = recorder_admit(r, &request, &ignored);
	}
}

static void add_introduction(slot_vec *slots, const struct attachment *a, const char *status,
			     bool first)
{
	enum { THREAD_WORDS = 3 };
	uint8_t note[THREAD_WORDS * sizeof(uint64_t) + THREAD_NAME_LIMIT] = { 0 };
	const char *name = status ? status + strlen("Name:\t") : "";
	size_t size = MIN(strcspn(name, "\n"), THREAD_NAME_LIMIT);
	memcpy(note + THREAD_WORDS * sizeof(uint64_t), name, size);
	slots_add_note(slots, NOTE_THREAD, note, (uint32_t)(THREAD_WORDS * sizeof(uint64_t) + size),
		       a->ticks);
	char *command = first ? proc_read(a->subject.pid, "cmdline", &size) : NULL;
	if (command)
		slots_add_note(slots, NOTE_PROCESS, (uint8_t *)command,
			       (uint32_t)MIN(size, COMMAND_LIMIT), a->ticks);
	free(command);
}

static void add_calls(slot_vec *slots, const struct recorder *r, const open_call_vec *calls,
		      uint64_t ticks)
{
	uint64_t outer_sp = UINT64_MAX;
	for (size_t i = calls->count; i--;) {
		const struct open_call *call = &calls->items[i];
		uint32_t id = call->module->first_id
				      ? objects_function_at(&r->objects, call->module->first_id,
							    call->function)
				      : 0;
		/* A signal handler's own stack may lie anywhere. */
		if (!id || r->steering.standings.items[id] == STANDING_FILTERED ||
		    call->sp >= outer_sp)
			continue;
		slots_add_event(slots, tag_make(TAG_ENTRY, id), call->sp, ticks);
		outer_sp = call->sp;
	}
}

static void adopt_threads(struct recorder *r, const struct attachment *a)
{
	struct block_info owner = { .process = a->process,
				    .pid = (uint32_t)a->subject.pid,
				    .ticks = a->ticks };
	processes_meet(&r->processes, &owner);
	r->drain.adopted_process = a->process;
	vec_each (thread, &a->threads) {
		char *status = proc_read(thread->tid, "status", NULL);
		slot_vec slots = { 0 };
		owner.tid = (uint32_t)thread->tid;
		owner.stream = fetch_add(&r->host.arena->session.streams, 1) + 1;
		/* A thread in a container knows itself by another id. */
		long own_id = proc_number(status, "NSpid", UINT_MAX);
		map_put(&r->drain.stream_by_tid, own_id ? (uint64_t)own_id : owner.tid,
			owner.stream);
		add_introduction(&slots, a, status, thread == a->threads.items);
		add_calls(&slots, r, &thread->calls, a->ticks);
		outlet_adopt(&r->outlet, &(struct run){ &owner, 0, a->ticks, slots.items,
							(uint32_t)slots.count, 0 });
		vec_free(&slots);
		free(status);
	}
}

static void give_segment_to(const struct host *host, uid_t user)
{
	struct shmid_ds segment;
	if (shmctl(host->id, IPC_STAT, &segment))
		return;
	segment.shm_perm.uid = user;
	shmctl(host->id, IPC_SET, &segment);
}

bool attach_begin(struct recorder *r, struct attachment *a, struct error *err)
{
	implant_find(&a->implant, a->subject.pid);
	if (!a->implant.base && subject_is_patched(&a->subject))
		return fail(err, ERROR_OS,
			    "the sleds of process %d are in use by another tracer, such as XRay's "
			    "runtime or FLUORO_OUTPUT; turn that off first",
			    a->subject.pid);
	give_segment_to(&r->host, a->subject.user);
	/* A refusal must leave an earlier trace as it is. */
	r->writer.held_back = true;
	admit_modules(r, &a->subject);
	if (!pay_visit(r, a, a->subject.pid, start_runtime, err))
		return false;
	r->writer.held_back = false;
	objects_write_all(&r->objects);
	recorder_write_warnings(r);
	adopt_threads(r, a);
	return true;
}

void attach_end(struct recorder *r, struct attachment *a)
{
	for (uint64_t start = monotonic_ns();
	     host_has_guests(&r->host) && monotonic_ns() - start < LEAVING_NS;)
		usleep(NAP_US);
	const struct map *running = &r->processes.running;
	for (size_t i = 0; i < running->capacity && host_has_guests(&r->host); i++) {
		struct error err;
		if (running->entries[i].value &&
		    !pay_visit(r, a, (pid_t)running->entries[i].key, stop_runtime, &err) &&
		    host_has_guests(&r->host))
			recorder_warn_about(r, "sleds stay on until", "the next traced call",
					    err.text);
	}
}

void attach_free(struct attachment *attachment)
{
	if (!attachment)
		return;
	forget_threads(attachment);
	unwinder_free(attachment->unwinder);
	implant_free(&attachment->implant);
	subject_free(&attachment->subject);
	free(attachment);
}
