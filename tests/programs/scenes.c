/* Usage: scenes NAME COUNT. Runs that put a timeline to the test. */
#include <fluoro/fluoro.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define UNTRACED __attribute__((noinline, xray_never_instrument))

enum { SLOW_REQUEST = 7, STEPS = 20, STALL_US = 300000, FIBRE_STACK = 1 << 16, TURNS = 3 };

static volatile long sink;

TRACED void step(void)
{
	sink++;
}

TRACED void parse(void)
{
	for (int i = 0; i < STEPS; i++)
		step();
}

TRACED void stall(void)
{
	usleep(STALL_US);
}

TRACED void lookup(long id)
{
	if (id == SLOW_REQUEST) {
		fluoro_mark("cache miss", UINT64_MAX);
		stall();
	}
}

TRACED __attribute__((xray_always_instrument, xray_log_args(1))) void handle(long id)
{
	parse();
	lookup(id);
	step();
}

UNTRACED static void *serve(void *count)
{
	for (long id = 0; id < (long)count; id++) {
		fluoro_span_begin("request", (uint64_t)id);
		handle(id);
		fluoro_span_end();
	}
	return NULL;
}

TRACED void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	sink++;
}

static ucontext_t scheduler, *running;

TRACED void yield(void)
{
	swapcontext(running, &scheduler);
}

TRACED void fibre(void)
{
	for (int i = 0; i < TURNS; i++) {
		parse();
		yield();
	}
}

UNTRACED static void run_fibres(long count)
{
	ucontext_t *fibres = calloc((size_t)count + 1, sizeof *fibres);
	for (running = fibres; running < fibres + count; running++) {
		getcontext(running);
		running->uc_stack =
			(stack_t){ .ss_sp = malloc(FIBRE_STACK), .ss_size = FIBRE_STACK };
		running->uc_link = &scheduler;
		makecontext(running, fibre, 0);
	}
	for (int turn = 0; turn <= TURNS; turn++) {
		for (running = fibres; running < fibres + count; running++)
			swapcontext(&scheduler, running);
		step();
		usleep(10000);
	}
}

/* The last thread has the slow request. */
UNTRACED static void run_threads(long count)
{
	for (long i = 1; i <= count; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, serve, (void *)(i == count ? SLOW_REQUEST + 1L : 1L));
		pthread_join(thread, NULL);
	}
}

TRACED void split(void)
{
	if (fork())
		wait(NULL);
	else
		stall();
}

UNTRACED static void mark_names(long count)
{
	fluoro_name_thread("<b>\"t\"\033\377");
	fluoro_span_begin("</script><img src=x>\n\377", 1);
	for (long i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof name, "name %ld", i);
		fluoro_mark(name, 0);
	}
	step();
}

UNTRACED int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 0;
	if (!strcmp(argv[1], "serve"))
		serve((void *)count);
	if (!strcmp(argv[1], "descend"))
		descend(count);
	if (!strcmp(argv[1], "fibres"))
		run_fibres(count);
	if (!strcmp(argv[1], "threads"))
		run_threads(count);
	if (!strcmp(argv[1], "fork"))
		split();
	if (!strcmp(argv[1], "names"))
		mark_names(count);
	for (long i = 0; !strcmp(argv[1], "bursts") && i < count; i++) {
		usleep(i ? STALL_US : 0);
		serve((void *)SLOW_REQUEST);
	}
	return 0;
}
