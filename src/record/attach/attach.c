#include "record/attach/attach.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/attach.h"
#include "record/attach/ptrace_session.h"

/* How long to go on trying while the process is at a bad moment. */
#define RETRY_NS (2000 * MS)
/* A busy process turns its own sleds off within this time, and need not be stopped. */
#define LEAVING_NS (20 * MS)

enum {
	BUFFER_SIZE = 128 << 20,
	BLOCKS_PER_THREAD = 4,
	COMMAND_LIMIT = 256,
	NAP_US = 500,
	LONGEST_NAP_US = 25000
};

struct attachment {
	struct subject subject;
	struct visit *visit;
};

struct attachment *attach_prepare(const struct record_options *options, struct error *err)
{
	struct attachment *a = xcalloc(1, sizeof *a);
	a->visit = mmap(NULL, sizeof *a->visit, PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (a->visit == MAP_FAILED)
		xmalloc_failed(sizeof *a->visit);
	a->visit->subject = &a->subject;
	if (subject_open(options->pid, options->ignore_seccomp, &a->subject, err) &&
	    implant_open(options->runtime, &a->subject, &a->visit->implant, err)) {
		a->visit->unwinder = unwinder_create(&a->subject);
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

/* In its own session, and without the lock on the trace, it may outlive the recorder. */
static __attribute__((noreturn)) void be_visitor(const struct recorder *r, struct visit *visit)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	close(r->writer.fd);
	visit_run(visit);
	_exit(0);
}

/* Meanwhile the recorder answers what the runtime asks. A child's end rings the doorbell. */
static void visit_once(struct recorder *r, struct visit *visit)
{
	uint64_t start = monotonic_ns();
	visit->outcome = OUTCOME_FAILED;
	error_set(&visit->err, ERROR_OS, "the helper that was attaching to process %d died",
		  visit->pid);
	pid_t visitor = fork();
	if (!visitor)
		be_visitor(r, visit);
	if (visitor < 0)
		error_set_os(&visit->err, "cannot start a process");
	for (uint32_t rung; rung = load_acquire(&r->host.arena->doorbell),
			    visitor > 0 && !waitpid(visitor, NULL, WNOHANG);) {
		host_beat(&r->host);
		recorder_answer_requests(r);
		host_sleep(&r->host, rung, 100 * MS);
	}
	r->result->stop_ns += monotonic_ns() - start;
}

static bool pay_visit(struct recorder *r, struct visit *visit, pid_t pid, struct remote_call call)
{
	visit->pid = pid;
	visit->call = call;
	visit->clock = r->host.ticks;
	for (uint64_t start = monotonic_ns(), nap = NAP_US;; nap = MIN(2 * nap, LONGEST_NAP_US)) {
		visit_once(r, visit);
		if (visit->outcome != OUTCOME_RETRY || monotonic_ns() - start > RETRY_NS)
			return visit->outcome == OUTCOME_DONE;
		usleep((useconds_t)nap);
	}
}

/* Done ahead, so that the process is not stopped while symbols are read. */
static void admit_modules(struct recorder *r, struct subject *subject)
{
	vec_each (module, &subject->modules) {
		struct arena_request request = { .function_count =
							 (uint32_t)module->sites.functions.count };
		struct stat file;
		struct error ignored;
		if (!request.function_count || fstat(module->sites.binary.file.fd, &file))
			continue;
		request.inode = file.st_ino;
		snprintf(request.text, sizeof request.text, "%s", module->open_path);
		module->first_id = recorder_admit(r, &request, &ignored);
	}
}

static void add_introduction(slot_vec *slots, const struct visit *visit, const char *status,
			     bool first)
{
	enum { THREAD_WORDS = 3 };
	uint8_t note[THREAD_WORDS * sizeof(uint64_t) + THREAD_NAME_LIMIT] = { 0 };
	const char *name = status ? status + strlen("Name:\t") : "";
	size_t size = MIN(strcspn(name, "\n"), THREAD_NAME_LIMIT);
	memcpy(note + THREAD_WORDS * sizeof(uint64_t), name, size);
	slots_add_note(slots, NOTE_THREAD, note, (uint32_t)(THREAD_WORDS * sizeof(uint64_t) + size),
		       visit->ticks);
	char *command = first ? proc_read(visit->pid, "cmdline", &size) : NULL;
	if (command)
		slots_add_note(slots, NOTE_PROCESS, (uint8_t *)command,
			       (uint32_t)MIN(size, COMMAND_LIMIT), visit->ticks);
	free(command);
}

/* Returns the end of the thread's findings. */
static const struct finding *add_calls(slot_vec *slots, const struct recorder *r,
				       const struct visit *visit, const struct finding *at)
{
	uint64_t outer_sp = UINT64_MAX;
	for (; at < visit->findings + visit->finding_count && !at->tid; at++) {
		const struct open_call *call = &at->call;
		uint32_t id = call->module->first_id
				      ? objects_function_at(&r->objects, call->module->first_id,
							    call->function)
				      : 0;
		/* A signal handler's own stack may lie anywhere. */
		if (!id || r->steering.standings.items[id] == STANDING_FILTERED ||
		    call->sp >= outer_sp)
			continue;
		slots_add_event(slots, tag_make(TAG_ENTRY, id), call->sp, visit->ticks);
		outer_sp = call->sp;
	}
	return at;
}

static void adopt_threads(struct recorder *r, const struct visit *visit)
{
	struct block_info owner = { .process = visit->process,
				    .pid = (uint32_t)visit->pid,
				    .ticks = visit->ticks };
	processes_meet(&r->processes, &owner);
	r->drain.adopted_process = visit->process;
	for (const struct finding *at = visit->findings;
	     at < visit->findings + visit->finding_count;) {
		char *status = proc_read(at->tid, "status", NULL);
		slot_vec slots = { 0 };
		owner.tid = (uint32_t)at->tid;
		owner.stream = fetch_add(&r->host.arena->session.streams, 1) + 1;
		/* A thread in a container knows itself by another id. */
		long own_id = proc_number(status, "NSpid", UINT_MAX);
		map_put(&r->drain.stream_by_tid, own_id ? (uint64_t)own_id : owner.tid,
			owner.stream);
		add_introduction(&slots, visit, status, at == visit->findings);
		at = add_calls(&slots, r, visit, at + 1);
		outlet_adopt(&r->outlet, &(struct run){ &owner, 0, visit->ticks, slots.items,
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
	const struct record_options *options = r->options;
	uint64_t flags = (options->call_sites ? ATTACH_CALL_SITES : 0) |
			 (options->paused ? ATTACH_PAUSED : 0);
	struct remote_call call = { .arguments = { (uint64_t)r->host.id, r->host.block_count,
						   a->subject.stack_top, flags } };
	implant_find(&a->visit->implant, a->subject.pid);
	if (!a->visit->implant.base && subject_is_patched(&a->subject))
		return fail(err, ERROR_OS,
			    "the sleds of process %d are in use by another tracer, such as XRay's "
			    "runtime or FLUORO_OUTPUT; turn that off first",
			    a->subject.pid);
	give_segment_to(&r->host, a->subject.user);
	/* A refusal must leave an earlier trace as it is. */
	r->writer.held_back = true;
	admit_modules(r, &a->subject);
	if (!pay_visit(r, a->visit, a->subject.pid, call)) {
		*err = a->visit->err;
		return false;
	}
	r->writer.held_back = false;
	objects_write_all(&r->objects);
	recorder_write_warnings(r);
	adopt_threads(r, a->visit);
	return true;
}

void attach_end(struct recorder *r, struct attachment *a)
{
	for (uint64_t start = monotonic_ns();
	     host_has_guests(&r->host) && monotonic_ns() - start < LEAVING_NS;)
		usleep(NAP_US);
	const struct map *running = &r->processes.running;
	for (size_t i = 0; i < running->capacity && host_has_guests(&r->host); i++)
		if (running->entries[i].value &&
		    !pay_visit(r, a->visit, (pid_t)running->entries[i].key,
			       (struct remote_call){ 0 }) &&
		    host_has_guests(&r->host))
			recorder_warn_about(r, "sleds stay on until", "the next traced call",
					    a->visit->err.text);
}

void attach_free(struct attachment *attachment)
{
	if (!attachment)
		return;
	unwinder_free(attachment->visit->unwinder);
	implant_free(&attachment->visit->implant);
	munmap(attachment->visit, sizeof *attachment->visit);
	subject_free(&attachment->subject);
	free(attachment);
}
