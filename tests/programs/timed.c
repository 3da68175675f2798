/* Calls whose durations are known, because they sleep. */
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define MS 1000

static volatile int armed = 1, sink;
static jmp_buf escape;
static ucontext_t scheduler, coroutine;
static char stack[64 * 1024];

NOINLINE void nap(void)
{
	sink = usleep(10 * MS);
}

NOINLINE void recurse(int depth)
{
	depth ? recurse(depth - 1) : nap();
	sink++;
}

NOINLINE void tail_callee(void)
{
	sink = usleep(10 * MS);
}
NOINLINE void tail_caller(void)
{
	tail_callee();
}
NOINLINE void tail_out(void)
{
	usleep(10 * MS);
}

NOINLINE void jumper(void)
{
	usleep(10 * MS);
	if (armed)
		longjmp(escape, 1);
}

NOINLINE void catcher(void)
{
	if (!setjmp(escape))
		jumper();
	sink++;
}

NOINLINE void suspended(void)
{
	swapcontext(&coroutine, &scheduler);
	sink++;
}

int main(void)
{
	recurse(9);
	tail_caller();
	tail_out();
	catcher();
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, suspended, 0);
	swapcontext(&scheduler, &coroutine);
	usleep(300 * MS);
	swapcontext(&scheduler, &coroutine);
	return 0;
}
