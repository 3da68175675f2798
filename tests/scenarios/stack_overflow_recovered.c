/* The program's own handler catches a stack overflow on another stack, and jumps back.
 * exit: 0
 * stdout: overflows=20
 * calls: main=1 attempt=20 on_fault=20 recovered=20
 * stack: main;attempt;dive;dive
 * stack: main;attempt;recovered
 * never: dive;recovered
 * never: on_fault;recovered
 * never: attempt;attempt
 * only: x86_64
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#define NOINLINE __attribute__((noinline))

static sigjmp_buf escape;
static char signal_stack[64 * 1024];
static volatile int armed = 1, overflows, sink;

NOINLINE void on_fault(int signal)
{
	siglongjmp(escape, signal);
}
NOINLINE void recovered(void)
{
	overflows++;
}
NOINLINE void dive(void)
{
	if (armed)
		dive();
	sink++;
}

NOINLINE void attempt(void)
{
	if (!sigsetjmp(escape, 1))
		dive();
	recovered();
	sink++;
}

int main(void)
{
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 19, 1 << 19 });
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof signal_stack }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault, .sa_flags = SA_ONSTACK },
		  NULL);
	for (int i = 0; i < 20; i++)
		attempt();
	printf("overflows=%d\n", overflows);
	return 0;
}
