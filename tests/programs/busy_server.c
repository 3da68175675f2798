/* A server that checks its own results while a tracer comes and goes. Workers compute under libc's
 * locks, other threads wait in system calls that must never fail, and short threads come and go.
 * Lines on standard input: "slow MS" serves one slow request, "open PATH" loads a library.
 * With the argument "idle" no thread runs unless it is asked to. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fluoro/fluoro.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))
#define EXPECT(condition) ((condition) ? (void)0 : complain(#condition))

enum { WORKERS = 2, KEYS = 64, BULK = 1 << 20 };

static atomic_bool stopping;
static atomic_long served;
static double answers[KEYS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int wake[2], bulk[2];
static volatile sig_atomic_t woken;

static void complain(const char *what)
{
	printf("wrong: %s (%s)\n", what, strerror(errno));
	exit(1);
}

TRACED double mix(double sum, int step)
{
	return sum * 0.75 + step;
}

TRACED double compute(int key)
{
	char *text = malloc(64);
	double sum = snprintf(text, 64, "%d", key * key);
	for (int step = 0; step < 200; step++)
		sum = mix(sum, step ^ key);
	free(text);
	return sum;
}

TRACED void stall(int ms)
{
	EXPECT(usleep(ms * 1000) == 0);
}

TRACED void handle(int key, int slow_ms)
{
	fluoro_mark("request", (uint64_t)slow_ms);
	errno = EDOM;
	EXPECT(compute(key) == answers[key] && errno == EDOM);
	if (slow_ms)
		stall(slow_ms);
	pthread_mutex_lock(&lock);
	served++;
	pthread_mutex_unlock(&lock);
}

TRACED void *work(void *unused)
{
	for (int key = 0; !stopping; key++) {
		handle(key % KEYS, 0);
		if (key % 16 == 0)
			EXPECT(usleep(300) == 0);
	}
	return unused;
}

TRACED void *visit(void *unused)
{
	handle(1, 0);
	return unused;
}

TRACED void *spawn_visitors(void *unused)
{
	for (pthread_t visitor; !stopping; EXPECT(usleep(1000) == 0))
		EXPECT(!pthread_create(&visitor, NULL, visit, NULL) &&
		       !pthread_join(visitor, NULL));
	return unused;
}

TRACED void *wait_in_epoll(void *unused)
{
	struct epoll_event event = { .events = EPOLLIN };
	int set = epoll_create1(0);
	epoll_ctl(set, EPOLL_CTL_ADD, wake[0], &event);
	EXPECT(epoll_wait(set, &event, 1, -1) == 1);
	return unused;
}

TRACED void *wait_in_poll(void *unused)
{
	EXPECT(poll(&(struct pollfd){ .fd = wake[0], .events = POLLIN }, 1, 3600000) == 1);
	return unused;
}

TRACED void *wait_in_write(void *unused)
{
	static char zeros[BULK];
	EXPECT(write(bulk[1], zeros, BULK) == BULK);
	return unused;
}

static void on_wake(int signal)
{
	woken = signal;
}

TRACED void *wait_for_signal(void *unused)
{
	sigset_t none;
	sigemptyset(&none);
	sigsuspend(&none);
	EXPECT(woken);
	pthread_sigmask(SIG_BLOCK, NULL, &none);
	EXPECT(sigismember(&none, SIGUSR1) && !sigismember(&none, SIGTERM));
	return unused;
}

TRACED void obey(char *line)
{
	line[strcspn(line, "\n")] = '\0';
	if (!strncmp(line, "slow ", 5))
		handle(2, (int)strtol(line + 5, NULL, 10));
	else if (!strncmp(line, "open ", 5))
		EXPECT(dlopen(line + 5, RTLD_NOW));
	printf("done %d\n", fluoro_is_recording());
}

TRACED void serve(void)
{
	char line[4096];
	sigset_t mask;
	puts("ready");
	while (fgets(line, sizeof line, stdin))
		obey(line);
	EXPECT(!ferror(stdin));
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	EXPECT(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGTERM));
}

int main(int count, char **arguments)
{
	void *(*const jobs[])(
		void *) = { wait_for_signal, wait_in_epoll, wait_in_poll, wait_in_write,
			    spawn_visitors,  work,          work };
	enum { JOBS = sizeof jobs / sizeof *jobs, WAITING_JOBS = JOBS - WORKERS - 1 };
	int started = count > 1 && !strcmp(arguments[1], "idle") ? WAITING_JOBS : JOBS;
	pthread_t threads[JOBS];
	sigset_t blocked;
	static char sink[BULK];
	setlinebuf(stdout);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	signal(SIGUSR1, on_wake);
	EXPECT(!pipe(wake) && !pipe(bulk));
	for (int key = 0; key < KEYS; key++)
		answers[key] = compute(key);
	for (int i = 0; i < started; i++)
		pthread_create(&threads[i], NULL, jobs[i], NULL);
	usleep(20000);
	serve();
	stopping = true;
	EXPECT(write(wake[1], "", 1) == 1 && !pthread_kill(threads[0], SIGUSR1));
	for (ssize_t left = BULK; left > 0;)
		left -= read(bulk[0], sink, BULK);
	for (int i = 0; i < started; i++)
		pthread_join(threads[i], NULL);
	printf("right after %ld requests\n", served);
	return 0;
}
