/* Calls for --args to record. The first argument chooses which. */
#define _GNU_SOURCE
#include <complex.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
/* Makes a value count as used, and as unknown to callers. */
#define USE(value) __asm__ volatile("" : "+rm"(value) : : "memory")

enum { PAGE = 4096 };
enum level { LOW = -1, HIGH = 4 };

struct item {
	unsigned kind : 3;
	int delta : 5;
	void *text;
};

struct request {
	int count;
	struct item **items;
	struct {
		short x, y;
	} at;
	union {
		long id;
		const char *alias;
	};
	char tag[4];
	double weights[3];
	enum level level;
	struct request *next;
};

struct wide {
	long values[20];
};

KEEP struct request *serve(struct request *request, int *out)
{
	USE(request);
	USE(out);
	return request->next;
}

KEEP double plain(int number, double real, const char *text, long last)
{
	USE(text);
	return real * number + (double)last;
}

KEEP __int128 unusual(__int128 big, double complex both, float nan, struct wide wide, char letter)
{
	USE(letter);
	return big - (long)(creal(both) + cimag(both)) * isnan(nan) * wide.values[1] * letter;
}

KEEP int variadic(const char *format, ...)
{
	USE(format);
	return -1;
}

static void kinds(void)
{
	struct item first = { 5, -7, "GET" }, second = { 1, 2, "key \"1\"\n" };
	struct item *items[] = { &first, &second };
	struct request last = { .count = 9 };
	struct request request = {
		2, items, { -3, 4 }, { 77 }, "abcd", { 0.1, 2, 1e30 }, LOW, &last
	};
	int out = 255;
	serve(&request, &out);
	plain(-2, 0.25, "text", 1L << 40);
	unusual(-((__int128)1 << 100), 1 + 2 * I, NAN, (struct wide){ { 0, 1, 2 } }, 1);
	variadic("%d %s", 6, "more");
}

KEEP int look(const char *text, struct request *request)
{
	USE(text);
	USE(request);
	return 0;
}

static char *map_pages(int count)
{
	return mmap(NULL, (size_t)count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
}

static void fail(int signal)
{
	_exit(signal);
}

static void wild(void)
{
	char *pages = map_pages(3), *closed = pages + PAGE;
	memset(pages, 'a', PAGE);
	mprotect(closed, PAGE, PROT_NONE);
	char *past_end = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, memfd_create("empty", 0), 0);
	char *exact = memset(closed + PAGE, 'b', 256);
	const char *texts[] = { NULL,     (char *)8,  (char *)-1, closed,
				past_end, closed - 3, pages,      exact };
	signal(SIGSEGV, fail);
	signal(SIGBUS, fail);
	for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
		errno = EDOM;
		look(texts[i], (struct request *)texts[i]);
		if (errno != EDOM)
			exit(EXIT_FAILURE);
	}
}

static void forbid_reading_processes(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }))
		exit(EXIT_FAILURE);
}

static void *flicker(void *page)
{
	for (int closed = 0;; closed = !closed)
		mprotect(page, PAGE, closed ? PROT_NONE : PROT_READ);
}

static void race(void)
{
	char *page = memcpy(map_pages(1), "here", sizeof "here");
	pthread_t thread;
	pthread_create(&thread, NULL, flicker, page);
	for (int i = 0; i < 30000; i++)
		look(page, NULL);
}

KEEP long twice(long n)
{
	USE(n);
	return 2 * n;
}

KEEP long to_traced(long n)
{
	return twice(twice(n) + 1);
}

KEEP long to_untraced(const char *digits)
{
	return strtol(digits, NULL, 10);
}

KEEP long chain(const char *digits)
{
	return to_untraced(digits + 1);
}

static jmp_buf landing;

KEEP long jump_out(long n)
{
	if (n)
		longjmp(landing, 1);
	return 5;
}

KEEP long left(long n)
{
	return jump_out(n);
}

static void tails(void)
{
	long sum = to_traced(3) + to_untraced("41") + chain("123");
	USE(sum);
	if (!setjmp(landing))
		left(1);
	twice(8);
	left(0);
}

KEEP long three(long a, int b, short c)
{
	return a + b + c;
}

static void on_tick(int signal)
{
	long sum = three(-1, signal, 0) + to_traced(-2);
	USE(sum);
}

KEEP void *count(void *limit)
{
	for (long i = 0; i < (long)limit; i++) {
		long sum = three(i, (int)-i, 7) + (i % 8 ? 0 : to_traced(i));
		USE(sum);
	}
	return NULL;
}

static void busy(void)
{
	pthread_t thread;
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	pthread_create(&thread, NULL, count, (void *)30000);
	count((void *)30000);
	pthread_join(thread, NULL);
	if (!fork())
		exit((int)three(0, 0, 0));
	wait(NULL);
}

KEEP int handle(const char *key, long steps)
{
	USE(key);
	for (long i = 0; i < steps; i++)
		twice(1);
	if (steps > 1000)
		usleep(60000);
	return (int)steps;
}

static void requests(void)
{
	for (int i = 0; i < 60; i++)
		handle(i == 40 ? "</script>,=slow"
		       : i % 3 ? "get"
			       : "set",
		       i == 40 ? 20000 : i % 3);
}

static void serve_lines(void)
{
	char line[64];
	setbuf(stdout, NULL);
	for (puts("ready"); fgets(line, sizeof line, stdin); puts("done 0"))
		handle(strtok(line, "\n"), *line == '!' ? 20000 : 1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "kinds", kinds },
		      { "wild", wild },
		      { "confine", forbid_reading_processes },
		      { "race", race },
		      { "tails", tails },
		      { "busy", busy },
		      { "requests", requests },
		      { "serve", serve_lines } };
	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof modes / sizeof *modes; j++)
			if (!strcmp(argv[i], modes[j].name))
				modes[j].run();
	close(open("/no/such/file", O_RDONLY | O_CLOEXEC));
	return 0;
}
