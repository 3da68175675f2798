// Slow calls that end in every way, and calls on a coroutine. Usage: slow_ends SCENE
#include <cstdlib>
#include <pthread.h>
#include <string_view>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED extern "C" __attribute__((noinline, disable_tail_calls))

static std::string_view scene;
static ucontext_t home, away;
static char stack[1 << 18];

TRACED void leaf()
{
	__asm__ volatile("");
}

TRACED void fill(int count)
{
	while (count--)
		leaf();
}

TRACED void nap(int ms)
{
	usleep(ms * 1000);
}

TRACED void handle(int ms)
{
	nap(ms);
	if (scene == "flood" && ms)
		fill(100000);
	if (scene == "pthread_exit")
		pthread_exit(nullptr);
	if (scene == "exit")
		exit(0);
	if (scene == "abort")
		abort();
	if (scene == "throw" || scene == "coroutine")
		throw ms;
}

TRACED void guarded(int ms)
{
	try {
		handle(ms);
	} catch (int) {
	}
	leaf();
}

TRACED void outer(int ms)
{
	guarded(ms);
}

TRACED void *in_thread(void *)
{
	outer(40);
	return nullptr;
}

TRACED void in_coroutine()
{
	outer(40);
}

TRACED void yield()
{
	swapcontext(&away, &home);
}

TRACED void step()
{
	fill(3);
	nap(20);
	yield();
}

TRACED void generator()
{
	for (int i = 0; i < 3; i++)
		step();
}

TRACED void resume()
{
	swapcontext(&home, &away);
}

[[clang::xray_never_instrument]] static void prepare(void (*body)())
{
	getcontext(&away);
	away.uc_stack = { stack, 0, sizeof stack };
	away.uc_link = &home;
	makecontext(&away, body, 0);
}

int main(int, char **arguments)
{
	scene = arguments[1];
	if (scene == "generator") {
		prepare(generator);
		for (int i = 0; i < 4; i++) {
			resume();
			nap(20);
		}
		return 0;
	}
	if (scene == "flood") {
		outer(100);
		for (int i = 0; i < 20; i++)
			outer(0);
		nap(1);
		nap(200);
		return 0;
	}
	for (int i = 0; i < 3; i++) {
		pthread_t thread;
		if (scene == "pthread_exit") {
			pthread_create(&thread, nullptr, in_thread, nullptr);
			pthread_join(thread, nullptr);
		} else if (scene == "coroutine") {
			prepare(in_coroutine);
			resume();
		} else if (scene == "exit" && fork()) {
			wait(nullptr);
		} else {
			outer(40);
		}
	}
}
