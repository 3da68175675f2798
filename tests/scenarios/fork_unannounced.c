/* A fork that runs no atfork handler; parent and child then both make many calls.
 * exit: 0
 * stdout: parent=50000 child=0
 * calls: main=1 in_parent=50000 in_child=50000
 * stack: main;in_parent
 * never: in_parent;in_child
 * never: in_child;in_parent
 * only: x86_64
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int parent_calls, child_calls;

NOINLINE void in_parent(void)
{
	parent_calls++;
}
NOINLINE void in_child(void)
{
	child_calls++;
}

int main(void)
{
	int status;
	long pid = syscall(SYS_fork);
	for (int i = 0; i < 50000; i++)
		pid ? in_parent() : in_child();
	if (!pid)
		_exit(child_calls != 50000);
	wait(&status);
	printf("parent=%d child=%d\n", parent_calls, status);
	return 0;
}
