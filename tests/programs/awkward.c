/* Processes that are awkward to attach to. Each prints "ready", calls tick() until its standard
 * input ends, and exits with 0 if it was not harmed.
 * Usage: awkward plain|fibre|io_uring|no_main|remapped|threads|dirty|exec */
#define _GNU_SOURCE
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

enum { PAGE = 4096, GUARD = 4 * PAGE, THREADS = 20, CALLS = 50, UNSUPPORTED = 77 };

static volatile int sink;

/* Of plugin.c, if that is loaded. */
__attribute__((weak)) void entry(void);

TRACED void tick(void)
{
	if (entry)
		entry();
	sink++;
}

TRACED void serve(void)
{
	sink += (int)write(STDOUT_FILENO, "ready\n", strlen("ready\n"));
	while (!poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 1))
		tick();
}

static int serve_on_small_stack(void)
{
	static _Alignas(PAGE) char memory[GUARD + PAGE];
	ucontext_t home, fibre;
	memset(memory, 1, GUARD);
	getcontext(&fibre);
	fibre.uc_stack = (stack_t){ .ss_sp = memory + GUARD, .ss_size = PAGE };
	fibre.uc_link = &home;
	makecontext(&fibre, serve, 0);
	swapcontext(&home, &fibre);
	return memory[0] != 1 || memcmp(memory, memory + 1, GUARD - 1) != 0;
}

/* The kernel starts a worker for a request that must not be run at once. */
static void start_kernel_worker(void)
{
	struct io_uring_params ring = { 0 };
	int fd = (int)syscall(SYS_io_uring_setup, 2, &ring), both = PROT_READ | PROT_WRITE;
	if (fd < 0)
		exit(UNSUPPORTED);
	char *queue = mmap(NULL, PAGE, both, MAP_SHARED, fd, IORING_OFF_SQ_RING);
	struct io_uring_sqe *request = mmap(NULL, PAGE, both, MAP_SHARED, fd, IORING_OFF_SQES);
	*request = (struct io_uring_sqe){ .opcode = IORING_OP_NOP, .flags = IOSQE_ASYNC };
	*(unsigned *)(queue + ring.sq_off.tail) = 1;
	syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
}

static void *serve_after(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	serve();
	exit(0);
}

/* Moves the headers and code to anonymous memory, as is done to get huge pages. */
static void remap_code(void)
{
	extern char __executable_start[], etext[];
	size_t size = ((size_t)(etext - __executable_start) + PAGE - 1) / PAGE * PAGE;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, __executable_start, size);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, __executable_start) ==
	    MAP_FAILED)
		exit(1);
}

TRACED void late(void *unused)
{
	sink += unused != NULL;
}

static pthread_key_t key;

/* Runs in every round of destructors, and so also after the runtime's. */
static void destroy(void *value)
{
	late(value);
	pthread_setspecific(key, value);
}

TRACED void *request(void *unused)
{
	pthread_setspecific(key, &key);
	for (int i = 0; i < CALLS; i++) {
		tick();
		usleep(50);
	}
	return unused;
}

/* Each thread gets the stack of the one before. */
static int run_threads(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_key_create(&key, destroy);
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, request, NULL);
		pthread_join(thread, NULL);
	}
	return 0;
}

int main(int count, char **arguments)
{
	const char *scene = count > 1 ? arguments[1] : "";
	pthread_t thread;
	if (!strcmp(scene, "fibre"))
		return serve_on_small_stack();
	if (!strcmp(scene, "threads"))
		return run_threads();
	if (!strcmp(scene, "io_uring"))
		start_kernel_worker();
	if (!strcmp(scene, "remapped"))
		remap_code();
	if (!strcmp(scene, "dirty")) /* uses the padding of glibc's thread control block */
		((volatile char *)pthread_self())[0xb0] = 1;
	if (!strcmp(scene, "no_main")) {
		pthread_create(&thread, NULL, serve_after, (void *)pthread_self());
		pthread_exit(NULL);
	}
	if (!strcmp(scene, "exec")) {
		usleep((useconds_t)(count > 2 ? atoi(arguments[2]) : 0));
		execv(arguments[0], arguments);
	}
	serve();
	return 0;
}
