/* A timer's handler leaves by siglongjmp, from wherever it interrupted a call loop.
 * exit: 0
 * stdout: escapes=2000
 * calls: main=1 attempt=2000 on_alarm=2000 recovered=2000
 * stack: main;attempt;spin;work
 * stack: main;attempt;recovered
 * never: on_alarm;recovered
 * never: work;recovered
 * never: spin;recovered
 * never: attempt;attempt
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))

static sigjmp_buf escape;
static volatile int armed = 1, escapes, sink;

NOINLINE void work(void)
{
	sink++;
}
NOINLINE void recovered(void)
{
	escapes++;
}
NOINLINE void on_alarm(int signal)
{
	siglongjmp(escape, signal);
}

NOINLINE void spin(void)
{
	work();
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 40 }, NULL);
	while (armed)
		work();
}

NOINLINE void attempt(void)
{
	if (!sigsetjmp(escape, 1))
		spin();
	recovered();
	sink++;
}

int main(void)
{
	signal(SIGALRM, on_alarm);
	for (int i = 0; i < 2000; i++)
		attempt();
	printf("escapes=%d\n", escapes);
	return 0;
}
