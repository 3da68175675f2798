/* A little of everything that a trace can hold: the source of the traces in tests/formats. */
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, xray_always_instrument))

static volatile long sink;
static jmp_buf escape;
static ucontext_t scheduler, coroutine;
static char stack[64 * 1024];

TRACED void leaf(void)
{
	sink++;
}
TRACED void tail(void)
{
	leaf();
}
TRACED void tail_out(void)
{
	usleep(100);
}
TRACED void jump(void)
{
	longjmp(escape, 1);
}

TRACED __attribute__((xray_log_args(1))) void *worker(void *argument)
{
	__xray_customevent("custom", 6);
	__xray_typedevent(7, "typed", 5);
	tail();
	return argument;
}

int main(void)
{
	pthread_t thread;
	for (int i = 0; i < 100; i++)
		tail();
	tail_out();
	if (!setjmp(escape))
		jump();
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, tail, 0);
	swapcontext(&scheduler, &coroutine);
	if (fork())
		wait(NULL);
	leaf();
	return 0;
}
