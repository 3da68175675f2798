/* Servers in which one request of 40 is slow. Usage: stalls CAUSE */
#include <fluoro/fluoro.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define LOGGED __attribute__((xray_always_instrument, xray_log_args(1)))

enum { REQUESTS = 40, SLOW = 17, PAUSE_US = 100000 };

static const char *cause;
static _Thread_local volatile long sink;
static ucontext_t scheduler, coroutine;

static inline __attribute__((always_inline)) int is(const char *name)
{
	return !strcmp(cause, name);
}

TRACED void parse(void)
{
	sink = 1;
}

TRACED void fetch(unsigned microseconds)
{
	if (microseconds)
		usleep(microseconds);
}

__attribute__((noinline)) void leave_for_libc(void)
{
	usleep(PAUSE_US);
}

TRACED void descend(int depth, unsigned microseconds)
{
	if (depth)
		descend(depth - 1, microseconds);
	else
		fetch(microseconds);
}

TRACED LOGGED void handle(long id)
{
	int slow = id % 100 == SLOW;
	if (is("marks") && slow)
		fluoro_mark("cache \"miss\"\033", 7);
	parse();
	fetch(is("often") ? 100 : 0);
	if (!slow)
		return;
	for (int i = 0; is("often") && i < 500; i++)
		fetch(100);
	if (is("longer") || is("marks") || is("threads"))
		fetch(PAUSE_US);
	if (is("untraced"))
		usleep(PAUSE_US);
	if (is("tail"))
		leave_for_libc();
	if (is("coroutine")) {
		swapcontext(&coroutine, &scheduler);
		fetch(PAUSE_US);
	}
	if (is("fork") && !fork()) {
		fetch(PAUSE_US);
		_exit(0);
	}
}

static void *serve(void *first)
{
	for (long id = (long)first; id < (long)first + REQUESTS; id++) {
		fluoro_span_begin("request", (uint64_t)id);
		fluoro_mark("accepted", (uint64_t)id);
		handle(id);
		fluoro_span_end();
	}
	return NULL;
}

static void serve_from_zero(void)
{
	serve(NULL);
}

int main(int argc, char **argv)
{
	static char stack[1 << 18];
	pthread_t threads[3];
	cause = argv[argc - 1];
	if (is("threads")) {
		for (long i = 0; i < 3; i++)
			pthread_create(&threads[i], NULL, serve, (void *)(i * 100));
		for (int i = 0; i < 3; i++)
			pthread_join(threads[i], NULL);
	} else if (is("coroutine")) {
		getcontext(&coroutine);
		coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
		coroutine.uc_link = &scheduler;
		makecontext(&coroutine, serve_from_zero, 0);
		swapcontext(&scheduler, &coroutine);
		descend(0, PAUSE_US);
		swapcontext(&scheduler, &coroutine);
	} else if (is("recursion")) {
		for (int id = 0; id < REQUESTS; id++)
			descend(50, id == SLOW ? PAUSE_US : 0);
	} else {
		serve(NULL);
	}
	wait(NULL);
	return 0;
}
