#include "runtime/preload/exec.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/preload/child.h"
#include "runtime/preload/environment.h"
#include "runtime/preload/libc.h"
#include "runtime/sys/sys.h"

#define EACH_REAL(DO)                                                                              \
	DO(execve) DO(execvpe) DO(fexecve) DO(posix_spawn) DO(posix_spawnp) DO(system) DO(popen)

EACH_REAL(DECLARE_REAL)

enum { CHILD_PATH_LIMIT = 1024 };

void exec_start(void)
{
	EACH_REAL(FIND_REAL)
}

struct exec_call {
	enum { CALL_EXEC, CALL_EXEC_AT, CALL_EXEC_DESCRIPTOR, CALL_SPAWN } kind;
	const char *name;
	char *const *arguments;
	bool searches;
	int fd, flags;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int call_real(void *context, char *const *environment)
{
	const struct exec_call *call = context;
	switch (call->kind) {
	case CALL_EXEC:
		return (call->searches ? REAL(execvpe) : REAL(execve))(call->name, call->arguments,
								       environment);
	case CALL_EXEC_DESCRIPTOR:
		return REAL(fexecve)(call->fd, call->arguments, environment);
	case CALL_SPAWN:
		return (call->searches ? REAL(posix_spawnp) : REAL(posix_spawn))(
			call->pid, call->name, call->actions, call->attributes, call->arguments,
			environment);
	default: /* older C libraries have no execveat */
		errno = (int)-sys(SYS_execveat, call->fd, call->name, call->arguments, environment,
				  call->flags);
		return -1;
	}
}

static int run(struct exec_call call, char *const *environment)
{
	char path[CHILD_PATH_LIMIT];
	if (!sys_readable((uintptr_t)call.name, 1))
		return call_real(&call, environment);
	bool by_descriptor =
		call.kind == CALL_EXEC_DESCRIPTOR ||
		(call.kind == CALL_EXEC_AT && call.fd != AT_FDCWD && *call.name != '/');
	bool in_path = call.searches && !text_find(call.name, "/");
	const char *folders = in_path ? environment_get(environ, "PATH") : NULL;
	if (in_path &&
	    !child_search(call.name, folders ? folders : "/bin:/usr/bin", path, sizeof path))
		return call_real(&call, environment);
	if (by_descriptor) {
		struct text text = text_in(path, sizeof path);
		text_add(&text, "/proc/self/fd/");
		text_add_number(&text, (uint64_t)call.fd);
		text_add_all(&text, TEXT_PARTS(*call.name ? "/" : "", call.name));
	}
	return environment_for_child(in_path || by_descriptor ? path : call.name, environment,
				     call_real, &call);
}

static int exec(const char *name, char *const *arguments, char *const *environment, bool searches)
{
	return run((struct exec_call){ .name = name, .arguments = arguments, .searches = searches },
		   environment);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec(path, argv, envp, false);
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return exec(path, argv, environ, false);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec(file, argv, envp, true);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return exec(file, argv, environ, true);
}

enum list_style { LIST_PLAIN, LIST_SEARCHES, LIST_THEN_ENVIRONMENT };

// NOLINTBEGIN(clang-analyzer-valist.Uninitialized): the callers start the list
static int exec_list(const char *name, const char *first, va_list *rest, enum list_style style)
{
	va_list counting;
	size_t count = 0;
	va_copy(counting, *rest);
	for (const char *word = first; word; word = va_arg(counting, const char *))
		count++;
	va_end(counting);
	char **arguments = __builtin_alloca((count + 1) * sizeof *arguments);
	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(*rest, char *);
	return exec(name, arguments,
		    style == LIST_THEN_ENVIRONMENT ? va_arg(*rest, char **) : environ,
		    style == LIST_SEARCHES);
}
// NOLINTEND(clang-analyzer-valist.Uninitialized)

#define DEFINE_LIST_EXEC(function, name, style)                                                    \
	EXPORTED int function(const char *(name), const char *arg, ...)                            \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, arg);                                                               \
		int result = exec_list(name, arg, &rest, style);                                   \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

DEFINE_LIST_EXEC(execl, path, LIST_PLAIN)
DEFINE_LIST_EXEC(execlp, file, LIST_SEARCHES)
DEFINE_LIST_EXEC(execle, path, LIST_THEN_ENVIRONMENT)

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	return run((struct exec_call){ CALL_EXEC_DESCRIPTOR, "", argv, .fd = fd }, envp);
}

EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
	return run((struct exec_call){ CALL_EXEC_AT, path, argv, .fd = fd, .flags = flags }, envp);
}

#define DEFINE_SPAWN(function, name, in_path)                                                      \
	EXPORTED int function(                                                                     \
		pid_t *pid, const char *(name), const posix_spawn_file_actions_t *file_actions,    \
		const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])            \
	{                                                                                          \
		return run((struct exec_call){ CALL_SPAWN, name, argv, in_path, .pid = pid,        \
					       .actions = file_actions, .attributes = attrp },     \
			   envp);                                                                  \
	}

DEFINE_SPAWN(posix_spawn, path, false)
DEFINE_SPAWN(posix_spawnp, file, true)

/* These two give the shell `environ`, which other threads may be reading. So the command changes.
 */
EXPORTED int system(const char *command)
{
	size_t size = environment_command_size(command, environ);
	char *wrapped = __builtin_alloca(size + 1);
	if (size)
		environment_wrap_command(command, environ, wrapped, size);
	return REAL(system)(size ? wrapped : command);
}

EXPORTED FILE *popen(const char *command, const char *modes)
{
	size_t size = environment_command_size(command, environ);
	char *wrapped = __builtin_alloca(size + 1);
	if (size)
		environment_wrap_command(command, environ, wrapped, size);
	return REAL(popen)(size ? wrapped : command, modes);
}
