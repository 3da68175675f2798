/* runs HOW PROGRAM ARGUMENT: runs a program with an environment of its own, by that function. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *own[] = { "ONLY=it's", "PATH=.:/usr/bin:/bin", NULL };

static void exec_by(const char *how, char **command)
{
	if (!strcmp(how, "execve"))
		execve(command[0], command, own);
	else if (!strcmp(how, "execvpe"))
		execvpe(command[0], command, own);
	else if (!strcmp(how, "execle"))
		execle(command[0], command[0], command[1], NULL, own);
	else if (!strcmp(how, "fexecve"))
		fexecve(open(command[0], O_RDONLY), command, own);
	else if (!strcmp(how, "execveat"))
		execveat(open(".", O_RDONLY), command[0], command, own, 0);
	environ = own;
	if (!strcmp(how, "execv"))
		execv(command[0], command);
	else if (!strcmp(how, "execvp"))
		execvp(command[0], command);
	else if (!strcmp(how, "execl"))
		execl(command[0], command[0], command[1], NULL);
	else if (!strcmp(how, "execlp"))
		execlp(command[0], command[0], command[1], NULL);
	_exit(127);
}

static int run_in_shell(const char *how, char **command)
{
	char line[256];
	snprintf(line, sizeof line, "'%s' '%s'", command[0], command[1]);
	environ = own;
	// NOLINTNEXTLINE(cert-env33-c)
	return !strcmp(how, "system") ? system(line) : pclose(popen(line, "w"));
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	int status = 0;
	pid_t pid;
	if (argc != 4)
		return 2;
	if (!strcmp(how, "system") || !strcmp(how, "popen"))
		return run_in_shell(how, argv + 2) != 0;
	if (!strcmp(how, "posix_spawn"))
		posix_spawn(&pid, argv[2], NULL, NULL, argv + 2, own);
	else if (!strcmp(how, "posix_spawnp"))
		posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, own);
	else if (!fork())
		exec_by(how, argv + 2);
	return wait(&status) < 0 || status;
}
