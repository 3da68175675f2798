/* A vfork child makes calls on its parent's stack and never returns from them.
 * exit: 0
 * stdout: children=10
 * calls: main=1 spawn=10 in_child=10 leave=10 after=10
 * stack: main;spawn;in_child;leave
 * stack: main;spawn;after
 * never: in_child;after
 * never: leave;after
 * never: spawn;spawn
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int armed = 1, children, sink;

NOINLINE void leave(void)
{
	if (armed)
		_exit(7);
}
NOINLINE void in_child(void)
{
	leave();
	sink++;
}
NOINLINE void after(int status)
{
	children += WEXITSTATUS(status) == 7;
}

NOINLINE void spawn(void)
{
	int status;
	pid_t pid = vfork();
	if (!pid)
		in_child();
	waitpid(pid, &status, 0);
	after(status);
	sink++;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		spawn();
	printf("children=%d\n", children);
	return 0;
}
