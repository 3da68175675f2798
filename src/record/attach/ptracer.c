#include "record/attach/ptracer.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"

enum { STOP_NAP_US = 20, STOP_NAPS = 5000, SYSTEM_CALL_TRAP = SIGTRAP | 0x80 };

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
/* Blocking one of these would make the kernel drop the program's handler for it. */
#define FAULT_SIGNALS                                                                              \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGSYS))

static bool move_state(enum __ptrace_request request, pid_t tid, struct cpu_state *state)
{
	return !ptrace(request, tid, NT_PRSTATUS, &(struct iovec){ state, attach_port.state_size });
}

/* At one of our own stops. */
static bool read_state(struct ptraced_thread *thread)
{
	struct cpu_state *state = &thread->state;
	if (attach_port.pointer_regset)
		ptrace(PTRACE_GETREGSET, thread->tid, attach_port.pointer_regset,
		       &(struct iovec){ &state->thread_pointer, sizeof state->thread_pointer });
	return move_state(PTRACE_GETREGSET, thread->tid, state) &&
	       (!attach_port.retry_system_call(state) ||
		move_state(PTRACE_SETREGSET, thread->tid, state));
}

/* A transfer that has begun returns short when it is interrupted, which not every program expects.
 */
static bool would_be_cut_short(long number, const uint64_t *arguments)
{
	if (number == SYS_write || number == SYS_sendto)
		return arguments[2] > PIPE_BUF;
	if (number == SYS_recvfrom || number == SYS_recvmsg)
		return arguments[number == SYS_recvfrom ? 3 : 2] & MSG_WAITALL;
	return number == SYS_writev || number == SYS_sendmsg || number == SYS_sendmmsg ||
	       number == SYS_sendfile;
}

static char *read_of_thread(pid_t pid, pid_t tid, const char *name)
{
	char path[64];
	snprintf(path, sizeof path, "task/%d/%s", tid, name);
	return proc_read(pid, path, NULL);
}

/* For a blocked thread, the kernel lists the call, its arguments, the stack pointer and the pc. */
static struct blocked_call read_blocked_call(pid_t pid, pid_t tid)
{
	char *line = read_of_thread(pid, tid, "syscall"), *at = line;
	struct blocked_call call = { .number = line ? strtol(line, &at, 10) : -1 };
	if (at != line && call.number >= 0) {
		for (size_t i = 0; i < CALL_ARGUMENTS; i++)
			call.arguments[i] = strtoull(at, &at, 16);
		call.sp = strtoull(at, &at, 16);
		call.pc = strtoull(at, &at, 16);
	}
	free(line);
	return call;
}

static bool must_not_be_stopped(pid_t pid, struct ptraced_thread *thread, char state)
{
	struct blocked_call call = thread->state.seen = read_blocked_call(pid, thread->tid);
	if (!call.sp || (state != 'D' && !would_be_cut_short(call.number, call.arguments)))
		return false;
	thread->sp = call.sp;
	thread->pc = call.pc;
	return true;
}

/* Where the kernel hides what call a stopped thread was in, this looks as late as it can. */
static void interrupt(const struct ptracer *tracer, struct ptraced_thread *thread)
{
	if (attach_port.rewinds_calls)
		thread->state.seen = read_blocked_call(tracer->pid, thread->tid);
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

bool ptracer_is_still_blocked(const struct ptracer *tracer, const struct ptraced_thread *thread)
{
	struct ptraced_thread now = { .tid = thread->tid };
	return must_not_be_stopped(tracer->pid, &now, 'D') && now.pc == thread->pc &&
	       now.sp == thread->sp;
}

/* Returns 0, or why it was refused. */
static int seize(struct ptracer *tracer, pid_t tid)
{
	struct ptraced_thread thread = { .tid = tid };
	char state;
	if (proc_thread_kind(tracer->pid, tid, &state) != THREAD_OF_PROGRAM)
		return 0;
	if (!must_not_be_stopped(tracer->pid, &thread, state)) {
		if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD)) {
			int cause = errno;
			bool ended = cause == ESRCH ||
				     proc_thread_kind(tracer->pid, tid, NULL) == THREAD_ENDED;
			return ended ? 0 : cause;
		}
		interrupt(tracer, &thread);
		thread.seized = true;
	}
	vec_push(&tracer->threads, thread);
	return 0;
}

static bool is_our_stop(int status)
{
	return status >> 16 == PTRACE_EVENT_STOP;
}

/* A signal that comes first is delivered, and the thread stops at its handler. */
static void collect_stop(struct ptraced_thread *thread)
{
	int status;
	pid_t found = waitpid(thread->tid, &status, __WALL | WNOHANG);
	if (found < 0 || (found && !WIFSTOPPED(status))) {
		thread->seized = false;
	} else if (found && !is_our_stop(status)) {
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
		ptrace(PTRACE_CONT, thread->tid, 0, WSTOPSIG(status));
	} else if (found) {
		thread->seized = thread->stopped = read_state(thread);
	}
}

static bool await_stops(struct ptracer *tracer)
{
	for (unsigned naps = 0; naps < STOP_NAPS; naps++) {
		bool waiting = false;
		vec_each (thread, &tracer->threads) {
			if (thread->seized && !thread->stopped)
				collect_stop(thread);
			waiting |= thread->seized && !thread->stopped;
		}
		if (!waiting)
			return true;
		usleep(STOP_NAP_US);
	}
	return false;
}

static int seize_new(struct ptracer *tracer, struct map *seen, bool all)
{
	pid_vec tids = proc_threads(tracer->pid);
	int cause = tids.count ? 0 : ESRCH;
	vec_each (tid, &tids) {
		if (cause || map_get(seen, (uint64_t)*tid) ||
		    (!all && tracer->threads.count && vec_last(&tracer->threads)->seized))
			continue;
		map_put(seen, (uint64_t)*tid, 1);
		cause = seize(tracer, *tid);
	}
	vec_free(&tids);
	return cause;
}

int ptracer_stop(struct ptracer *tracer, bool all)
{
	struct map seen = { 0 };
	int cause = 0;
	tracer->caller = NULL;
	vec_each (thread, &tracer->threads)
		map_put(&seen, (uint64_t)thread->tid, 1);
	for (size_t known = SIZE_MAX; !cause && known != seen.count;) {
		known = seen.count;
		cause = seize_new(tracer, &seen, all);
		if (!await_stops(tracer) && !cause)
			cause = EAGAIN;
	}
	map_free(&seen);
	/* Borrow a thread that is in a system call, if there is one: it is at a safe point. */
	vec_each (thread, &tracer->threads)
		if (thread->stopped &&
		    (!tracer->caller || attach_port.system_call(&tracer->caller->state) < 0))
			tracer->caller = thread;
	if (cause || tracer->caller)
		return cause;
	return tracer->threads.count ? EAGAIN : ESRCH;
}

int ptracer_let_run(struct ptracer *tracer, unsigned microseconds,
		    bool (*choose)(void *context, struct ptraced_thread *thread), void *context)
{
	int count = 0;
	vec_each (thread, &tracer->threads) {
		if (!thread->stopped || !choose(context, thread))
			continue;
		thread->stopped = false;
		ptrace(PTRACE_CONT, thread->tid, 0, 0);
		count++;
	}
	if (!count)
		return 0;
	usleep(microseconds);
	vec_each (thread, &tracer->threads)
		if (thread->seized && !thread->stopped)
			interrupt(tracer, thread);
	return ptracer_stop(tracer, true) ? -1 : count;
}

/* The kernel would have sent a thread that was stopped in a restartable sequence to its abort
 * handler, and will forget to once it has run other code. */
static void abort_sequence(struct ptraced_thread *thread)
{
	enum { GET_RSEQ_CONFIGURATION = 0x420f, SEQUENCE_OFFSET = 8 };
	struct {
		uint64_t area;
		uint32_t rest[4];
	} configuration = { 0 };
	struct {
		uint64_t version_and_flags, start, size, abort;
	} sequence;
	uint64_t address, *pc = attach_port.pc(&thread->state);
	syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, thread->tid, sizeof configuration,
		&configuration);
	if (configuration.area &&
	    proc_peek(thread->tid, configuration.area + SEQUENCE_OFFSET, &address,
		      sizeof address) &&
	    proc_peek(thread->tid, address, &sequence, sizeof sequence) &&
	    *pc - sequence.start < sequence.size)
		*pc = sequence.abort;
}

/* Runs the thread until it next stops, with `signal` delivered. Returns 0 if it has gone. */
static int run_to_stop(enum __ptrace_request request, pid_t tid, int signal)
{
	int status = 0;
	ptrace(request, tid, 0, signal);
	while (waitpid(tid, &status, __WALL) < 0 && errno == EINTR)
		continue;
	return WIFSTOPPED(status) ? status : 0;
}

/* Only from this kind of stop does the kernel go on to deliver signals and restart system calls. */
static bool run_to_our_stop(pid_t tid)
{
	for (int signal = 0;;) {
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
		int status = run_to_stop(PTRACE_CONT, tid, signal);
		if (!status || is_our_stop(status))
			return status;
		signal = WSTOPSIG(status);
	}
}

static bool is_rewound(struct ptraced_thread *thread)
{
	struct cpu_state *state = &thread->state;
	return attach_port.rewinds_calls && state->seen.sp &&
	       state->seen.pc - *attach_port.pc(state) == attach_port.spin_size;
}

/* Runs a rewound thread into its system call again, and stops it there. A signal that has come
 * meanwhile is held back until then, so that it still interrupts the call. */
static bool reenter_call(pid_t tid)
{
	uint64_t mask, all = UINT64_MAX;
	bool holds_signals = false;
	int status, signal = 0;
	while ((status = run_to_stop(PTRACE_SYSCALL, tid, signal)) &&
	       WSTOPSIG(status) != SYSTEM_CALL_TRAP) {
		signal = is_our_stop(status) ? 0 : WSTOPSIG(status);
		if (signal && !holds_signals)
			holds_signals = !ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) &&
					!ptrace(PTRACE_SETSIGMASK, tid, sizeof all, &all);
	}
	if (holds_signals)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
	return status;
}

/* The kernel notes how far a timed wait has got only as the thread goes back into it. */
static bool keep_deadline(struct ptraced_thread *thread)
{
	long number = attach_port.system_call(&thread->state);
	bool is_timed =
		number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_futex;
	return !is_timed || !is_rewound(thread) ||
	       (reenter_call(thread->tid) && run_to_our_stop(thread->tid) && read_state(thread));
}

static void read_vectors(pid_t tid, struct vector_state *out)
{
	for (size_t i = 0; i < COUNT_OF(attach_port.vector_regsets) && !out->regset; i++) {
		struct iovec room = { out->bytes, sizeof out->bytes };
		unsigned regset = attach_port.vector_regsets[i];
		out->regset = regset && !ptrace(PTRACE_GETREGSET, tid, regset, &room) ? regset : 0;
		out->size = room.iov_len;
	}
}

static bool write_frame(struct ptracer *tracer)
{
	struct ptraced_thread *caller = tracer->caller;
	if (!keep_deadline(caller))
		return false;
	abort_sequence(caller);
	read_vectors(caller->tid, &tracer->vectors);
	if (ptrace(PTRACE_GETSIGMASK, caller->tid, sizeof tracer->signal_mask,
		   &tracer->signal_mask))
		return false;
	attach_port.make_frame(&caller->state, &tracer->vectors, tracer->signal_mask,
			       &tracer->frame);
	return proc_poke(caller->tid, tracer->frame.address, tracer->frame.words,
			 tracer->frame.size);
}

bool ptracer_call(struct ptracer *tracer, uint64_t stub, const struct remote_call *call,
		  uint64_t *result)
{
	pid_t tid = tracer->caller->tid;
	if (!tracer->borrowed && !write_frame(tracer))
		return false;
	struct cpu_state state = tracer->caller->state;
	uint64_t blocked = tracer->signal_mask | ~FAULT_SIGNALS;
	attach_port.start_call(&state, stub, &tracer->frame, call);
	if (!move_state(PTRACE_SETREGSET, tid, &state))
		return false;
	tracer->borrowed = true;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof blocked, &blocked);
	for (int status, signal = 0; (status = run_to_stop(PTRACE_SYSCALL, tid, signal));) {
		signal = is_our_stop(status) || WSTOPSIG(status) == SYSTEM_CALL_TRAP
				 ? 0
				 : WSTOPSIG(status);
		if (signal && SIGNAL_BIT(signal) & FAULT_SIGNALS)
			return false;
		if (WSTOPSIG(status) == SYSTEM_CALL_TRAP &&
		    move_state(PTRACE_GETREGSET, tid, &state) &&
		    *attach_port.pc(&state) == stub + attach_port.stub_marker) {
			*result = attach_port.result(&state);
			return run_to_our_stop(tid);
		}
	}
	return false;
}

/* Whether one is queued, for this thread or for its process. */
static bool has_signal(pid_t tid)
{
	siginfo_t first;
	struct __ptrace_peeksiginfo_args own = { .nr = 1 },
					 shared = { .flags = PTRACE_PEEKSIGINFO_SHARED, .nr = 1 };
	return ptrace(PTRACE_PEEKSIGINFO, tid, &own, &first) > 0 ||
	       ptrace(PTRACE_PEEKSIGINFO, tid, &shared, &first) > 0;
}

void ptracer_release(struct ptracer *tracer)
{
	struct vector_state *vectors = &tracer->vectors;
	if (tracer->borrowed) {
		ptrace(PTRACE_SETSIGMASK, tracer->caller->tid, sizeof tracer->signal_mask,
		       &tracer->signal_mask);
		move_state(PTRACE_SETREGSET, tracer->caller->tid, &tracer->caller->state);
		if (vectors->regset)
			ptrace(PTRACE_SETREGSET, tracer->caller->tid, vectors->regset,
			       &(struct iovec){ vectors->bytes, vectors->size });
	}
	vec_each (thread, &tracer->threads) {
		if (thread->stopped && is_rewound(thread) && has_signal(thread->tid))
			reenter_call(thread->tid);
		if (thread->stopped)
			ptrace(PTRACE_DETACH, thread->tid, 0, 0);
	}
	vec_free(&tracer->threads);
}
