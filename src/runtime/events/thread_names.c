#include "runtime/events/thread_names.h"

#include <dirent.h>
#include <sys/prctl.h>

#include "runtime/events/thread.h"
#include "runtime/patch/imports.h"
#include "runtime/sys/sys.h"

enum { KERNEL_NAME_LIMIT = 15 };

static void note_name(uint64_t tid, const char *name, size_t size)
{
	if (process.in_trace && thread_ready())
		thread_note(NOTE_THREAD_RENAMED, &tid, 1, name, MIN(size, KERNEL_NAME_LIMIT));
}

static int (*real_setname)(pthread_t thread, const char *name);
static int (*real_prctl)(int option, ...);

static int hook_setname(pthread_t thread, const char *name)
{
	/* The kernel makes the id of a thread's clock from the thread's. */
	enum { CLOCK_KIND_BITS = 3 };
	clockid_t clock;
	bool is_known = !pthread_getcpuclockid(thread, &clock);
	int error = real_setname(thread, name);
	if (!error && is_known)
		note_name((uint32_t)~clock >> CLOCK_KIND_BITS, name, text_length(name));
	return error;
}

static int hook_prctl(int option, long second, long third, long fourth, long fifth)
{
	int result = real_prctl(option, second, third, fourth, fifth);
	if (!result && option == PR_SET_NAME && process.in_trace && thread_ready())
		thread_note_named(NOTE_THREAD_RENAMED, &(uint64_t){ (uint64_t)sys(SYS_gettid) }, 1);
	return result;
}

void thread_names_hook(void)
{
	static const struct import_hook hooks[] = {
		{ "pthread_setname_np", hook_setname, (void **)&real_setname },
		{ "prctl", hook_prctl, (void **)&real_prctl },
	};
	if (pthread_getcpuclockid)
		imports_redirect(hooks, COUNT_OF(hooks));
}

static void note_from_proc(const char *tid)
{
	char path[64], name[KERNEL_NAME_LIMIT + 2];
	struct text text = text_in(path, sizeof path);
	text_add_all(&text, TEXT_PARTS("/proc/self/task/", tid, "/comm"));
	if (text_number(tid) && text_number(tid) != this_thread.tid &&
	    sys_read_text(path, name, sizeof name))
		note_name(text_number(tid), name, text_length(name) - 1); /* less its newline */
}

void thread_names_note_all(void)
{
	_Alignas(struct dirent64) char entries[1024] = { 0 };
	/* A sandbox may end a program that opens a file. */
	if (sys(SYS_prctl, PR_GET_SECCOMP) > 0)
		return;
	int fd = sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
	for (long size; (size = sys(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			note_from_proc(entry->d_name);
			at += entry->d_reclen;
		}
	}
	sys_close(fd);
}
