/* One stack, inside a caller's frame, serves coroutines that are dropped while suspended.
 * Ordinary calls use the same addresses afterwards.
 * exit: 0
 * stdout: started=5 bottom=1
 * calls: main=1 host=1 body=5 suspend=5 between=5 descend=400 bottom=1
 * stack: body;suspend
 * stack: main;host;between
 * stack: main;descend;descend
 * never: host;body
 * never: suspend;body
 * never: suspend;between
 * never: suspend;descend
 * needs: record
 */
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))

static ucontext_t scheduler, coroutine;
static volatile int started, bottoms, sink;

NOINLINE void suspend(void)
{
	swapcontext(&coroutine, &scheduler);
	sink++;
}
NOINLINE void body(void)
{
	started++;
	suspend();
	sink++;
}
NOINLINE void between(void)
{
	sink++;
}
NOINLINE void bottom(void)
{
	bottoms++;
}

NOINLINE void host(void)
{
	char stack[32 * 1024];
	for (int i = 0; i < 5; i++) {
		getcontext(&coroutine);
		coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
		makecontext(&coroutine, body, 0);
		swapcontext(&scheduler, &coroutine);
		between();
	}
	coroutine.uc_stack.ss_sp = NULL;
}

NOINLINE void descend(int depth)
{
	volatile char frame[100];
	frame[0] = 0;
	depth > 1 ? descend(depth - 1) : bottom();
	sink = (unsigned char)frame[0];
}

int main(void)
{
	host();
	descend(400);
	printf("started=%d bottom=%d\n", started, bottoms);
	return 0;
}
