#include "record/session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/session/arena_server.h"

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

static volatile sig_atomic_t child, interrupted, under_nohup;
static volatile uint64_t child_end_ns;
static unsigned *doorbell;

static void on_signal(int signal, siginfo_t *info, void *context)
{
	int saved = errno;
	(void)context;
	/* The terminal signals the whole process group, and so has reached the program itself. */
	bool from_terminal = info->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
	if (signal != SIGCHLD && child && !from_terminal && info->si_pid != child)
		kill(child, signal);
	if (signal != SIGCHLD && !child && !(signal == SIGHUP && under_nohup))
		interrupted = true;
	if (signal == SIGCHLD && info->si_pid == child && info->si_code >= CLD_EXITED &&
	    info->si_code <= CLD_DUMPED)
		child_end_ns = monotonic_ns();
	if (doorbell)
		fetch_add(doorbell, 1);
	errno = saved;
}

static void catch_signal(int signal, struct sigaction *previous)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	sigaction(signal, &action, previous);
}

static void add_to_list(const char *variable, const char *item)
{
	const char *list = getenv(variable);
	setenv(variable, list ? concat(list, ":", item, NULL) : item, true);
}

/* Under another recorder, the variables and the preload are that one's. */
static void leave_outer_recording(void)
{
	static const char *const names[] = { RECORDING_VARIABLES };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		unsetenv(names[i]);
	char *libraries = getenv(PRELOAD_VARIABLE) ? xstrdup(getenv(PRELOAD_VARIABLE)) : NULL;
	unsetenv(PRELOAD_VARIABLE);
	for (char *library; (library = strsep(&libraries, ": "));)
		if (*library && strcmp(lbasename(library), RUNTIME_FILE_NAME) != 0)
			add_to_list(PRELOAD_VARIABLE, library);
}

/* glibc takes over a signal of its own when the first thread is made, and hides it from sigaction.
 * The program is to inherit that signal as the recorder did. */
enum { GLIBC_SETXID_SIGNAL = 33, KERNEL_MASK_SIZE = _NSIG / 8 };
static struct sigaction inherited_setxid; /* in the kernel's layout, which is no larger */

void launch_remember_signals(void)
{
	syscall(SYS_rt_sigaction, GLIBC_SETXID_SIGNAL, NULL, &inherited_setxid, KERNEL_MASK_SIZE);
}

static int run_in_child(const struct launch *launch)
{
	const struct executable *file = &launch->program->file;
	leave_outer_recording();
	if (!file->is_foreign && !launch->program->records_itself)
		add_to_list(PRELOAD_VARIABLE, launch->runtime);
	if (file->has_asan_defaults)
		add_to_list("ASAN_OPTIONS", ASAN_ANY_ORDER);
	if (!launch->program->records_itself)
		setenv(ARENA_VARIABLE, launch->arena, true);
	vec_each (setting, launch->settings)
		putenv(*setting);
	execvp(launch->program->path, launch->command);
	return errno;
}

static void prepare_recorder(void)
{
	struct rlimit files;
	/* SIGHUP is still forwarded then, since a server may have a handler for it. */
	under_nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
	for (size_t i = 0; i < COUNT_OF(forwarded); i++)
		catch_signal(forwarded[i], NULL);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	/* Each traced library is kept open. */
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

bool launch_program(const struct launch *launch, pid_t *out, struct error *err)
{
	int failure[2], cause = 0;
	if (strpbrk(launch->runtime, ": "))
		return fail(err, ERROR_OS,
			    "the dynamic loader cannot preload %s, because its path "
			    "holds a space or a colon; install Fluoro elsewhere",
			    launch->runtime);
	if (pipe2(failure, O_CLOEXEC))
		return fail_os(err, "cannot run %s", launch->command[0]);
	sigset_t all, mask;
	struct sigaction on_child;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	doorbell = launch->doorbell;
	catch_signal(SIGCHLD, &on_child);
	/* Daemons become our children, so we learn when and how they end. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	*out = fork();
	if (!*out) {
		sigaction(SIGCHLD, &on_child, NULL);
		syscall(SYS_rt_sigaction, GLIBC_SETXID_SIGNAL, &inherited_setxid, NULL,
			KERNEL_MASK_SIZE);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		cause = run_in_child(launch);
		_exit(write(failure[1], &cause, sizeof cause) < 0);
	}
	cause = *out < 0 ? errno : 0;
	child = MAX(*out, 0);
	prepare_recorder();
	sigemptyset(&mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	close(failure[1]);
	if (read(failure[0], &cause, sizeof cause) > 0)
		waitpid(*out, NULL, 0);
	close(failure[0]);
	errno = cause;
	return !cause || fail_os(err, "cannot run %s", launch->command[0]);
}

void launch_watch_signals(unsigned *bell)
{
	doorbell = bell;
	catch_signal(SIGCHLD, NULL);
	prepare_recorder();
}

void launch_stop_forwarding(void)
{
	child = 0;
}

uint64_t launch_end_ns(void)
{
	return child_end_ns;
}

bool launch_was_interrupted(void)
{
	return interrupted;
}

int launch_status_for_shell(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
