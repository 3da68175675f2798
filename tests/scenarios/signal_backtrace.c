/* A profiler's handler unwinds the stack from wherever it lands, also inside a sled.
 * exit: 0
 * stdout: samples=3000
 * calls: main=1 on_alarm=3000
 * stack: main;outer;leaf
 * only: x86_64
 */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))

static const struct itimerval once = { .it_value.tv_usec = 15 };
static void *frames[16];
static volatile int samples, sink;

NOINLINE void leaf(void)
{
	sink++;
}
NOINLINE void outer(void)
{
	leaf();
	sink++;
}

NOINLINE void on_alarm(int signal)
{
	samples += backtrace(frames, 16) >= 3;
	if (samples < 3000)
		setitimer(ITIMER_REAL, &once, NULL);
	sink = signal;
}

int main(void)
{
	backtrace(frames, 16); /* loads the unwinder, which a handler must not do */
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &once, NULL);
	while (samples < 3000)
		outer();
	printf("samples=%d\n", samples);
	return 0;
}
