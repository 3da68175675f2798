// Tail calls into untraced code, and what must keep working across them.
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED extern "C" __attribute__((noinline))
#define UNTRACED TRACED __attribute__((xray_never_instrument))

#ifndef CHAIN
#define CHAIN 10000000
#endif

static volatile int armed = 1, sink;
static int caught, cleaned;
static std::jmp_buf escape;
static ucontext_t scheduler, coroutine;
static char stack[64 * 1024];
static void *frames[16];

struct Guard {
	__attribute__((always_inline)) ~Guard()
	{
		cleaned++;
	}
};

TRACED int sleeper()
{
	return usleep(20000);
}

UNTRACED void raw_throw()
{
	if (armed)
		throw 1;
}
UNTRACED void raw_jump()
{
	if (armed)
		std::longjmp(escape, 1);
}
UNTRACED void raw_exit()
{
	if (armed)
		pthread_exit(nullptr);
}
UNTRACED void raw_block()
{
	while (armed)
		pause();
}
UNTRACED void raw_yield()
{
	sink = swapcontext(&coroutine, &scheduler);
}
UNTRACED void raw_trace()
{
	sink = backtrace(frames, 16);
}

TRACED void relay(void (*target)())
{
	target();
}
TRACED void *open_library(const char *name)
{
	return dlopen(name, RTLD_NOW);
}
TRACED void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

TRACED void *guarded(void *target)
{
	Guard guard;
	relay((void (*)())target);
	return nullptr;
}

TRACED long ping(long left);
UNTRACED long pong(long left)
{
	__attribute__((musttail)) return ping(left - 1);
}

TRACED long ping(long left)
{
	if (!left)
		return armed;
	__attribute__((musttail)) return pong(left);
}

TRACED void body()
{
	guarded((void *)raw_yield);
	sink++;
}

UNTRACED bool saw_main()
{
	for (int i = 0; i < sink; i++) {
		Dl_info info;
		if (dladdr(frames[i], &info) && info.dli_sname &&
		    !std::strcmp(info.dli_sname, "main"))
			return true;
	}
	return false;
}

/* Prints where in this program each frame is. */
UNTRACED void print_frames()
{
	for (int i = 0; i < sink; i++) {
		Dl_info info;
		if (dladdr(frames[i], &info) && info.dli_sname)
			std::fprintf(stderr, "%s+%td\n", info.dli_sname,
				     (char *)frames[i] - (char *)info.dli_saddr);
	}
	std::fprintf(stderr, "%d frames\n", sink);
}

UNTRACED void raw_wait_and_throw()
{
	std::puts("waiting");
	std::fflush(stdout);
	std::getchar();
	raw_throw();
}

/* With an argument, it waits for a line before it begins, and again inside a last tail call. */
int main(int count, char **) noexcept
{
	if (count > 1) {
		std::puts("ready");
		std::fflush(stdout);
		std::getchar();
	}
	sleeper();
	usleep(300000);
	try {
		relay(raw_throw);
	} catch (int) {
		caught++;
	}
	try {
		guarded((void *)raw_throw);
	} catch (int) {
		caught++;
	}
	if (!setjmp(escape))
		relay(raw_jump);
	pthread_t thread;
	pthread_create(&thread, nullptr, guarded, (void *)raw_exit);
	pthread_join(thread, nullptr);
	pthread_create(&thread, nullptr, guarded, (void *)raw_block);
	pthread_cancel(thread);
	pthread_join(thread, nullptr);
	getcontext(&coroutine);
	coroutine.uc_stack.ss_sp = stack;
	coroutine.uc_stack.ss_size = sizeof stack;
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, body, 0);
	swapcontext(&scheduler, &coroutine);
	swapcontext(&scheduler, &coroutine);
	relay(raw_trace);
	bool traced_back = saw_main();
	print_frames();
	/* Only this program's run path leads to the library, and only it comes before libfluoro.so.
	 */
	bool opened = true;
	for (int time = 0; time < 2; time++) /* before and after the loader has bound the call */
		opened = opened && open_library("libplugin.so");
	bool found = find_next("sigaltstack") &&
		     find_next("sigaltstack") == dlsym(RTLD_NEXT, "sigaltstack");
	std::printf("caught=%d cleaned=%d backtrace=%d dlopen=%d dlsym=%d chain=%ld\n", caught,
		    cleaned, traced_back, opened, found, ping(long{ CHAIN } * armed));
	try {
		if (count > 1)
			relay(raw_wait_and_throw);
	} catch (int) {
		std::puts("caught after waiting");
	}
}
