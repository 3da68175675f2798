#include "runtime/preload/wait.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "runtime/preload/libc.h"
#include "runtime/process.h"

#define EACH_REAL(DO) DO(wait) DO(waitpid) DO(wait3) DO(wait4) DO(waitid)

EACH_REAL(DECLARE_REAL)

void wait_start(void)
{
	EACH_REAL(FIND_REAL)
}

static pid_t report(pid_t pid, const int *status)
{
	if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)) && process.backend &&
	    process.backend->report_child && process_is_recording())
		process.backend->report_child((uint32_t)pid, *status);
	return pid;
}

EXPORTED pid_t wait(int *stat_loc)
{
	int own, *status = stat_loc ? stat_loc : &own;
	return report(REAL(wait)(status), status);
}

EXPORTED pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
	int own, *status = stat_loc ? stat_loc : &own;
	return report(REAL(waitpid)(pid, status, options), status);
}

EXPORTED pid_t wait3(int *stat_loc, int options, struct rusage *usage)
{
	int own, *status = stat_loc ? stat_loc : &own;
	return report(REAL(wait3)(status, options, usage), status);
}

EXPORTED pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
	int own, *status = stat_loc ? stat_loc : &own;
	return report(REAL(wait4)(pid, status, options, usage), status);
}

EXPORTED int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options)
{
	int result = REAL(waitid)(idtype, id, infop, options);
	if (!result && infop && infop->si_code >= CLD_EXITED && infop->si_code <= CLD_DUMPED)
		report(infop->si_pid,
		       &(int){ infop->si_code == CLD_EXITED ? W_EXITCODE(infop->si_status, 0)
							    : infop->si_status });
	return result;
}
