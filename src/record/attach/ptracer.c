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
static bool must_not_be_stopped(pid_t pid, struct ptraced_thread *thread, char state)
{
	char *line = read_of_thread(pid, thread->tid, "syscall"), *at = line;
	uint64_t words[CALL_ARGUMENTS + 2] = { 0 };
	long number = line ? strtol(line, &at, 10) : -1;
	for (size_t i = 0; at != line && number >= 0 && i < COUNT_OF(words); i++)
		words[i] = strtoull(at, &at, 16);
	free(line);
	if (!words[CALL_ARGUMENTS] || (state != 'D' && !would_be_cut_short(number, words)))
		return false;
	thread->sp = words[CALL_ARGUMENTS];
	thread->pc = words[CALL_ARGUMENTS + 1];
	return true;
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
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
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
		thread->seized = thread->stopped =
			move_state(PTRACE_GETREGSET, thread->tid, &thread->state);
		if (thread->stopped && attach_port.retry_system_call(&thread->state))
			move_state(PTRACE_SETREGSET, thread->tid, &thread->state);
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
			ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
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

static bool write_frame(struct ptracer *tracer)
{
	struct ptraced_thread *caller = tracer->caller;
	abort_sequence(caller);
	if (ptrace(PTRACE_GETSIGMASK, caller->tid, sizeof tracer->signal_mask,
		   &tracer->signal_mask))
		return false;
	attach_port.make_frame(&caller->state, tracer->signal_mask, &tracer->frame);
	return proc_poke(caller->tid, tracer->frame.address, tracer->frame.words,
			 tracer->frame.size);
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

void ptracer_release(struct ptracer *tracer)
{
	if (tracer->borrowed) {
		ptrace(PTRACE_SETSIGMASK, tracer->caller->tid, sizeof tracer->signal_mask,
		       &tracer->signal_mask);
		move_state(PTRACE_SETREGSET, tracer->caller->tid, &tracer->caller->state);
	}
	vec_each (thread, &tracer->threads)
		if (thread->stopped)
			ptrace(PTRACE_DETACH, thread->tid, 0, 0);
	vec_free(&tracer->threads);
}
