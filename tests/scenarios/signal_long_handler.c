/* Each handler makes enough calls to fill several buffers while the event it interrupted waits.
 * exit: 0
 * stdout: work=3000000 ticks=200
 * calls: main=1 work=3000000 on_alarm=200 chore=2000000
 * stack: on_alarm;chore
 * never: work;work
 * never: work;chore
 * never: main;chore
 * never: on_alarm;work
 */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))

static const struct itimerval once = { .it_value.tv_usec = 150 };
static volatile int works, ticks, sink;

NOINLINE void work(void)
{
	works++;
}
NOINLINE void chore(void)
{
	sink++;
}

NOINLINE void on_alarm(int signal)
{
	for (int i = 0; i < 10000; i++)
		chore();
	if (++ticks < 200)
		setitimer(ITIMER_REAL, &once, NULL);
	sink = signal;
}

int main(void)
{
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &once, NULL);
	for (int i = 0; i < 3000000; i++)
		work();
	while (ticks < 200)
		continue;
	printf("work=%d ticks=%d\n", works, ticks);
	return 0;
}
