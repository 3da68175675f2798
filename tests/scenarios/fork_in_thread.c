/* A thread forks while another is busy; the child has that thread's calls and no others.
 * flags: -pthread
 * exit: 0
 * stdout: children=20
 * calls: main=1 forker=1 split=20 in_child=20
 * stack: forker;split;in_child
 * never: main;in_child
 * never: busy;in_child
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int children, done, sink;

NOINLINE void busy(void)
{
	sink++;
}
NOINLINE int in_child(void)
{
	return 7 + done;
}

NOINLINE void split(void)
{
	int status;
	pid_t pid = fork();
	if (!pid)
		_exit(in_child());
	waitpid(pid, &status, 0);
	children += WEXITSTATUS(status) == 7;
}

NOINLINE void *forker(void *argument)
{
	for (int i = 0; i < 20; i++)
		split();
	done = 1;
	return argument;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, forker, NULL);
	for (int i = 0; !done && i < 1000000; i++)
		busy();
	pthread_join(thread, NULL);
	printf("children=%d\n", children);
	return 0;
}
