#include "record/activity/inspect.h"

#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "record/session/proc.h"

/* About 4% of a core at most, with enough saved up for a large program's threads. */
enum { NS_PER_LOOK = 200000, SAVED_LOOKS = 8192 };
enum { SYSCALL_ARGUMENTS = 6 };

struct blocked_call {
	const char *name;
	uint64_t arguments[SYSCALL_ARGUMENTS];
};

static const struct {
	long number;
	const char *name;
} syscalls[] = {
#include "syscall_names.inc"
};

/* The calls whose first argument is a descriptor, and those whose first or second is a path. */
static const char on_descriptor[] =
	" read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 fsync fdatasync "
	"sync_file_range syncfs fallocate ftruncate flock fcntl ioctl fstat getdents64 lseek "
	"sendfile splice copy_file_range readahead accept accept4 connect recvfrom recvmsg "
	"recvmmsg "
	"sendto sendmsg sendmmsg ";
static const char on_first_path[] = " open creat unlink rename mkdir rmdir stat lstat truncate ";
static const char on_second_path[] =
	" openat openat2 unlinkat renameat renameat2 mkdirat newfstatat statx ";

void inspector_grant(struct inspector *inspector, uint64_t elapsed_ns)
{
	inspector->allowance =
		MIN(inspector->allowance + (double)elapsed_ns / (int)NS_PER_LOOK, (int)SAVED_LOOKS);
}

static char *read_entry(struct inspector *inspector, const struct watched_thread *thread,
			const char *entry)
{
	char name[64];
	snprintf(name, sizeof name, "task/%u/%s", thread->tid, entry);
	inspector->allowance--;
	return proc_read((pid_t)thread->pid, name, NULL);
}

static const char *syscall_name(long number)
{
	for (size_t i = 0; i < COUNT_OF(syscalls); i++)
		if (syscalls[i].number == number)
			return syscalls[i].name;
	return NULL;
}

static bool is_among(const char *names, const char *name)
{
	char word[64];
	snprintf(word, sizeof word, " %s ", name);
	return strstr(names, word);
}

static void name_descriptor(pid_t tid, int fd, char out[WAIT_TEXT_LIMIT])
{
	char link[64], protocol[32] = "", target[WAIT_TEXT_LIMIT - sizeof protocol] = "";
	snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
	if (readlink(link, target, sizeof target - 1) < 0)
		return;
	if (!strncmp(target, "socket:", strlen("socket:")))
		getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1);
	snprintf(out, WAIT_TEXT_LIMIT, "%s%s%s", protocol, *protocol ? " " : "", target);
}

/* The string may end just before a page that is not mapped. */
static void read_path(pid_t tid, uint64_t address, char out[WAIT_TEXT_LIMIT])
{
	size_t size = WAIT_TEXT_LIMIT - 1, page = (size_t)getpagesize();
	if (!proc_peek(tid, address, out, size))
		proc_peek(tid, address, out, MIN(size, page - address % page));
}

static void name_file(pid_t tid, const struct blocked_call *call, char out[WAIT_TEXT_LIMIT])
{
	const uint64_t *arguments = call->arguments;
	struct pollfd only;
	if (is_among(on_descriptor, call->name))
		name_descriptor(tid, (int)arguments[0], out);
	else if (is_among(on_first_path, call->name))
		read_path(tid, arguments[0], out);
	else if (is_among(on_second_path, call->name))
		read_path(tid, arguments[1], out);
	else if (is_among(" poll ppoll ", call->name) && arguments[1] == 1 &&
		 proc_peek(tid, arguments[0], &only, sizeof only))
		name_descriptor(tid, only.fd, out);
}

/* The id here of another thread of the waiter's process, given the id that it has there; or 0. */
static uint32_t sibling(const struct inspector *inspector, const struct watched_thread *waiter,
			uint32_t own_tid)
{
	uint32_t tid = own_tid;
	if (waiter->own_pid) {
		const struct watched_thread *found =
			threads_find_foreign(inspector->threads, waiter->own_pid, own_tid);
		tid = found ? found->tid : 0;
	}
	char path[64];
	snprintf(path, sizeof path, "/proc/%u/task/%u", waiter->pid, tid);
	return tid && tid != waiter->tid && !access(path, F_OK) ? tid : 0;
}

/* Any memory can lie behind a futex, so all of it must look like glibc's mutex. */
static uint32_t mutex_owner(pid_t tid, uint64_t address)
{
	enum { LOCKED = 1, CONTENDED = 2, TYPE_MASK = 3, KIND_LIMIT = 1024 };
	pthread_mutex_t mutex;
	if (!proc_peek(tid, address, &mutex, sizeof mutex))
		return 0;
	uint32_t word = (uint32_t)mutex.__data.__lock, owner = (uint32_t)mutex.__data.__owner;
	/* A robust mutex, or one that inherits priority, has its owner in the futex too. */
	bool plain = word == LOCKED || word == CONTENDED;
	bool held = plain || word == (owner | FUTEX_WAITERS);
	bool counts = (mutex.__data.__kind & TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE;
	return held && mutex.__data.__nusers && (unsigned)mutex.__data.__kind < KIND_LIMIT &&
			       (counts || mutex.__data.__count <= !plain)
		       ? owner
		       : 0;
}

/* Readers and writers wait on different words of glibc's rwlock. Only a writer leaves its id. */
static uint32_t rwlock_writer(pid_t tid, uint64_t address)
{
	enum { WRITE_PHASE_AND_LOCKED = 3 };
	static const size_t offsets[] = { offsetof(pthread_rwlock_t, __data.__wrphase_futex),
					  offsetof(pthread_rwlock_t, __data.__writers_futex) };
	pthread_rwlock_t lock;
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		if (proc_peek(tid, address - offsets[i], &lock, sizeof lock) &&
		    (lock.__data.__readers & WRITE_PHASE_AND_LOCKED) == WRITE_PHASE_AND_LOCKED &&
		    (lock.__data.__wrphase_futex | 2) == 3 &&
		    (lock.__data.__writers_futex | 2) == 3 && !lock.__data.__pad3 &&
		    !lock.__data.__pad4)
			return (uint32_t)lock.__data.__cur_writer;
	return 0;
}

static bool is_held(const struct inspector *inspector, const struct watched_thread *thread,
		    enum wait_kind kind, uint32_t own_tid, struct wait_detail *wait)
{
	wait->holder = own_tid ? sibling(inspector, thread, own_tid) : 0;
	if (wait->holder)
		wait->kind = kind;
	return wait->holder;
}

/* glibc's primitives differ in the operation and in the value that they expect. */
static void explain_futex(const struct inspector *inspector, const struct watched_thread *thread,
			  const struct blocked_call *call, struct wait_detail *wait)
{
	enum { MUTEX_VALUE = 2, RWLOCK_VALUE = 3 };
	pid_t tid = (pid_t)thread->tid;
	int operation = (int)call->arguments[1], command = operation & FUTEX_CMD_MASK;
	uint32_t value = (uint32_t)call->arguments[2];
	bool inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	wait->futex = call->arguments[0];
	wait->kind = inherits || (command == FUTEX_WAIT && value == MUTEX_VALUE) ? WAIT_LOCK
										 : WAIT_FUTEX;
	if ((inherits || value == MUTEX_VALUE || value & FUTEX_WAITERS) &&
	    is_held(inspector, thread, WAIT_MUTEX, mutex_owner(tid, wait->futex), wait))
		return;
	if (value == RWLOCK_VALUE &&
	    is_held(inspector, thread, WAIT_RWLOCK, rwlock_writer(tid, wait->futex), wait))
		return;
	if (operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME))
		is_held(inspector, thread, WAIT_JOIN, value, wait);
}

/* `text` is "NUMBER ARGUMENTS... SP PC", or "-1 SP PC". */
static struct wait_detail *explain(const struct inspector *inspector,
				   const struct watched_thread *thread, char *text)
{
	struct blocked_call call;
	struct wait_detail wait = { 0 };
	char file[WAIT_TEXT_LIMIT] = "";
	long number = strtol(text, &text, 10);
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		call.arguments[i] = strtoull(text, &text, 16);
	uint64_t sp = strtoull(text, &text, 16), pc = strtoull(text, &text, 16);
	/* A 32-bit program numbers its system calls in another way. */
	bool narrower = sizeof(long) > sizeof(uint32_t) && (sp | pc) <= UINT32_MAX;
	wait.syscall = call.name = number < 0 || narrower ? NULL : syscall_name(number);
	if (number < 0)
		wait.kind = WAIT_FAULT;
	else if (!call.name)
		return NULL;
	else if (is_among(" futex futex_time64 ", call.name))
		explain_futex(inspector, thread, &call, &wait);
	else
		name_file((pid_t)thread->tid, &call, file);
	struct wait_detail *whole = xmemdup(&wait, sizeof wait, sizeof wait + strlen(file) + 1);
	memcpy(whole->file, file, strlen(file) + 1);
	return whole;
}

/* For a thread that the recorder may not trace, the kernel tells only the state. */
static enum sighting state_alone(const struct watched_thread *thread)
{
	char state;
	if (proc_thread_kind((pid_t)thread->pid, (pid_t)thread->tid, &state) == THREAD_ENDED)
		return SEEN_GONE;
	return state == 'R' ? SEEN_RUNNABLE : SEEN_BLOCKED;
}

enum sighting inspect_state(struct inspector *inspector, const struct watched_thread *thread,
			    struct wait_detail **wait)
{
	char *text = read_entry(inspector, thread, "syscall");
	enum sighting seen = SEEN_BLOCKED;
	*wait = NULL;
	if (!text || !strcmp(text, "-1 0x0 0x0\n"))
		seen = state_alone(thread);
	else if (*text == 'r')
		seen = SEEN_RUNNABLE;
	else
		*wait = explain(inspector, thread, text);
	free(text);
	return seen;
}

void inspect_new_holder(struct inspector *inspector, struct watched_thread *thread, uint64_t ticks)
{
	uint32_t owner = mutex_owner((pid_t)thread->tid, thread->wait->futex);
	uint32_t holder = owner ? sibling(inspector, thread, owner) : 0;
	inspector->allowance--;
	if (holder && holder != thread->wait->holder) {
		thread_settle(thread, STRETCH_BLOCKED, ticks);
		thread->wait->holder = holder;
		thread->wait->kind = WAIT_MUTEX;
	}
}

struct schedule_counts inspect_counts(struct inspector *inspector,
				      const struct watched_thread *thread)
{
	struct schedule_counts counts = { 0 };
	char *text = read_entry(inspector, thread, "schedstat"), *at = text;
	if (text) {
		counts.run_ns = strtoull(at, &at, 10);
		counts.queued_ns = strtoull(at, &at, 10);
		counts.turns = strtoull(at, &at, 10);
	}
	counts.ticks = counts.turns ? inspector->ticks() : 0;
	free(text);
	return counts;
}

uint64_t inspect_queued_before(const struct inspector *inspector, struct schedule_counts first,
			       struct schedule_counts second, uint64_t ticks)
{
	if (!first.ticks || !second.ticks || second.turns < first.turns)
		return 0;
	uint64_t queued = inspector_ticks(inspector, second.queued_ns - first.queued_ns);
	uint64_t after = second.ticks - MIN(second.ticks, ticks);
	/* A single wait lies on one side or the other. */
	if (second.turns - first.turns == 1 && queued > after)
		return queued;
	return queued - MIN(queued, after);
}
