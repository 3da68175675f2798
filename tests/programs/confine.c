/* Runs a program as a debugger would, or under a seccomp filter that allows everything.
 * Usage: confine debugged|filtered PROGRAM... */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	if (count < 3)
		return 2;
	if (!strcmp(arguments[1], "filtered")) {
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow });
	} else if (fork()) {
		int status;
		for (pid_t child; (child = wait(&status)) > 0 && WIFSTOPPED(status);)
			ptrace(PTRACE_CONT, child, 0, 0);
		return 0;
	} else {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
	}
	execv(arguments[2], arguments + 2);
	return 1;
}
