#include "record/attach/refusal.h"

#include <errno.h>
#include <stdio.h>

#define YAMA_PATH "/proc/sys/kernel/yama/ptrace_scope"

bool refusal_unless_untraced(pid_t pid, const char *status, struct error *err)
{
	pid_t tracer = (pid_t)proc_number(status, "TracerPid", 0);
	char *name = tracer ? proc_read(tracer, "comm", NULL) : NULL;
	if (tracer)
		error_set(err, ERROR_OS,
			  "process %d already has a debugger or tracer, process %d (%.*s); detach "
			  "that first",
			  pid, tracer, name ? (int)strcspn(name, "\n") : 1, name ? name : "?");
	free(name);
	return !tracer;
}

bool refusal_of_ptrace(pid_t pid, int cause, struct error *err)
{
	char *status = proc_read(pid, "status", NULL);
	bool untraced = refusal_unless_untraced(pid, status, err);
	free(status);
	FILE *file = fopen(YAMA_PATH, "re");
	int scope = file ? fgetc(file) - '0' : 0;
	if (file)
		fclose(file);
	if (!untraced)
		return false;
	if (cause == ESRCH)
		return refusal_for_change(pid, err);
	if (scope == 3)
		return fail(err, ERROR_OS,
			    "Yama forbids attaching until the next boot (" YAMA_PATH
			    " is 3); start the program under 'fluoro record' instead");
	if (scope > 0)
		return fail(err, ERROR_OS,
			    "Yama forbids attaching to process %d (" YAMA_PATH
			    " is %d); run as root or with CAP_SYS_PTRACE, or 'sysctl "
			    "kernel.yama.ptrace_scope=0'",
			    pid, scope);
	return fail(err, ERROR_OS,
		    "no permission to attach to process %d (%s); run as root or with "
		    "CAP_SYS_PTRACE, which a container gets from --cap-add=SYS_PTRACE",
		    pid, strerror(cause));
}

bool refusal_for_change(pid_t pid, struct error *err)
{
	if (proc_thread_kind(pid, proc_live_thread(pid), NULL) == THREAD_ENDED)
		return fail(err, ERROR_OS, "process %d has ended", pid);
	return fail(err, ERROR_OS, "process %d has just called exec; try again", pid);
}

bool refusal_for_call(pid_t pid, struct error *err)
{
	if (proc_thread_kind(pid, proc_live_thread(pid), NULL) == THREAD_ENDED)
		return refusal_for_change(pid, err);
	return fail(err, ERROR_OS, "process %d could not be made to run a call", pid);
}

bool refusal_for_layout(pid_t pid, struct error *err)
{
	return fail(err, ERROR_OS,
		    "process %d uses the part of glibc's thread control block that attaching "
		    "needs" RUN_INSTEAD,
		    pid);
}
