// Usage: page_cases NAME. Runs about which a page could mislead.
#include <fluoro/fluoro.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define UNTRACED __attribute__((noinline, xray_never_instrument))

static volatile long sink;

extern "C" {
TRACED void hash_key()
{
	for (int i = 0; i < 100; i++)
		sink = sink + i;
}

TRACED void lookup()
{
	hash_key();
}

TRACED void handle(int lookups)
{
	for (int i = 0; i < lookups; i++)
		lookup();
}

TRACED void work(bool stalls)
{
	if (stalls)
		usleep(400000);
}

TRACED void serve(bool hangs)
{
	work(hangs);
	if (hangs)
		_exit(0);
}

TRACED void crash()
{
	usleep(50000);
	hash_key();
	abort();
}

TRACED void fibre_step(int id)
{
	fluoro_mark("job", (uint64_t)id);
	work(id == 5);
}

TRACED void rust_method() __asm__("<pipeline::Count as pipeline::Stage<u8>>::run");
TRACED void rust_method()
{
	hash_key();
}

TRACED void *idle(void *)
{
	pause();
	return nullptr;
}
}

namespace storage_engine
{
template <typename Key, typename Value> struct Cache {
	TRACED static void insert(Key, Value)
	{
		hash_key();
	}
};
} // namespace storage_engine

template <int Number> TRACED void caller()
{
	lookup();
	if constexpr (Number > 1)
		caller<Number - 1>();
}

UNTRACED static void mark_request(int id)
{
	char url[100];
	snprintf(url, sizeof url, "GET /api/v1/item/%d", id);
	fluoro_mark(url, 0);
}

UNTRACED static void fibre()
{
	for (int id = 0; id < 10; id++)
		fibre_step(id);
}

UNTRACED static void run_fibre()
{
	static char stack[1 << 16];
	static ucontext_t scheduler, context;
	getcontext(&context);
	context.uc_stack = { stack, 0, sizeof stack };
	context.uc_link = &scheduler;
	makecontext(&context, fibre, 0);
	swapcontext(&scheduler, &context);
}

UNTRACED int main(int, char **argv)
{
	const char *name = argv[1];
	for (int id = 0; !strcmp(name, "callees") && id < 2000; id++)
		handle(id == 777 ? 600000 : 20);
	for (int id = 0; !strcmp(name, "urls") && id < 40000; id++) {
		mark_request(id);
		work(id == 39000);
	}
	for (int id = 0; !strcmp(name, "hang") && id <= 50; id++)
		serve(id == 50);
	if (!strcmp(name, "names")) {
		storage_engine::Cache<int, int>::insert(0, 0);
		storage_engine::Cache<int, long>::insert(0, 0);
		storage_engine::Cache<long, int>::insert(0, 0);
		storage_engine::Cache<long, long>::insert(0, 0);
		caller<30>();
		rust_method();
	}
	if (!strcmp(name, "fibre"))
		run_fibre();
	if (!strcmp(name, "hold-up")) { // the parent is the recorder
		handle(200000);
		kill(getppid(), SIGSTOP);
		work(true);
		kill(getppid(), SIGCONT);
		handle(200000);
	}
	if (!strcmp(name, "crash")) {
		pthread_t thread;
		pthread_create(&thread, nullptr, idle, nullptr);
		usleep(50000);
		crash();
	}
	return 0;
}
