/* Calls for the built-in modes to log. It prints its functions' ids and its process id.
 * With MODE set it starts that mode itself, with the options in CONFIG. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { SLOW_US = 60000, MANY = 20000, SIGNALS = 300, CALLS_PER_SIGNAL = 700 };

static sem_t has_called;
static jmp_buf escape;
static atomic_uint signals_taken;

TRACED void leaf(void)
{
	BARRIER();
}

TRACED void outer(void)
{
	leaf();
	BARRIER();
}

TRACED void slow(void)
{
	outer();
	usleep(SLOW_US);
	BARRIER();
}

TRACED void jumper(void)
{
	slow();
}

TRACED_WITH_ARGUMENT void with_argument(uintptr_t depth)
{
	if (depth > 1)
		with_argument(depth - 1);
	BARRIER();
}

TRACED void thrower(int depth)
{
	if (!depth)
		longjmp(escape, 1);
	thrower(depth - 1);
	BARRIER();
}

TRACED void sender(const char *text, size_t size)
{
	CUSTOM_EVENT_OF(text, size);
	TYPED_EVENT_OF(42, text, size);
}

UNTRACED static void start(void)
{
	const char *mode = getenv("MODE"), *config = getenv("CONFIG");
	CHECK(__xray_log_select_mode(mode) == XRAY_REGISTRATION_OK);
	CHECK(__xray_log_init_mode(mode, config ? config : "") == XRAY_LOG_INITIALIZED);
	CHECK(__xray_patch() == SUCCESS);
}

UNTRACED static void save_buffer(const char *mode, XRayBuffer buffer)
{
	CHECK(!strcmp(mode, __xray_log_get_current_mode()));
	int fd = open("buffers", O_WRONLY | O_CREAT | O_APPEND, 0600);
	CHECK(write(fd, buffer.Data, buffer.Size) == (ssize_t)buffer.Size);
	close(fd);
	printf("buffer=%zu\n", buffer.Size);
}

UNTRACED static void stop(void)
{
	CHECK(__xray_log_finalize() == XRAY_LOG_FINALIZED);
	CHECK(__xray_log_process_buffers(save_buffer) == XRAY_LOG_FLUSHED);
	CHECK(__xray_log_flushLog() == XRAY_LOG_FLUSHED);
}

#define SHOW(function) printf(#function "=%d\n", ID(function))

UNTRACED __attribute__((constructor)) static void before_main(void)
{
	SHOW(leaf), SHOW(outer), SHOW(slow), SHOW(jumper), SHOW(with_argument), SHOW(thrower);
	SHOW(sender);
	printf("pid=%d\n", getpid());
	fflush(stdout);
	if (getenv("MODE"))
		start();
}

UNTRACED __attribute__((destructor)) static void after_main(void)
{
	if (getenv("MODE"))
		stop();
}

UNTRACED static void once(void)
{
	outer();
}

UNTRACED static void many(void)
{
	errno = EILSEQ;
	for (int i = 0; i < MANY; i++)
		outer();
	CHECK(errno == EILSEQ);
}

UNTRACED static void mixed(void)
{
	many();
	slow();
	with_argument(3);
}

UNTRACED static void tail(void)
{
	jumper();
}

UNTRACED static void tail_to_unpatched(void)
{
	__xray_unpatch();
	__xray_patch_function(ID(jumper));
	jumper();
	jumper();
}

UNTRACED static void jumps(void)
{
	for (volatile int i = 0; i < 100; i++)
		if (!setjmp(escape))
			thrower(5);
	if (!setjmp(escape))
		thrower(1);
}

UNTRACED static void *call_and_end(void *unused)
{
	outer();
	return unused;
}

UNTRACED static void *call_and_idle(void *unused)
{
	outer();
	sem_post(&has_called);
	pause();
	return unused;
}

UNTRACED static void threads(void)
{
	pthread_t thread;
	sem_init(&has_called, 0, 0);
	pthread_create(&thread, NULL, call_and_idle, NULL);
	sem_wait(&has_called);
	for (int i = 0; i < 40; i++) {
		pthread_create(&thread, NULL, call_and_end, NULL);
		pthread_join(thread, NULL);
	}
	outer();
}

UNTRACED static void forks(void)
{
	outer();
	pid_t child = fork();
	if (!child) {
		leaf();
		exit(0);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && !status);
	printf("child=%d\n", child);
}

UNTRACED static void messages(void)
{
	static char large[20000];
	memset(large, 'x', sizeof large);
	sender("", 0);
	sender("hello", 5);
	sender(large, sizeof large);
	leaf();
}

UNTRACED static void cycles(void)
{
	many();
	stop();
	outer();
	start();
	many();
}

UNTRACED static void on_timer(int number)
{
	(void)number;
	if (signals_taken == SIGNALS)
		return;
	signals_taken++;
	for (int i = 0; i < CALLS_PER_SIGNAL; i++)
		leaf();
}

/* Some signals come between the reserving and the filling of a slot, and change the block. */
UNTRACED static void interrupted(void)
{
	unsigned long calls = 0;
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 150 }, { 0, 150 } }, NULL);
	for (; signals_taken < SIGNALS; calls++)
		outer();
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	printf("outer_calls=%lu\nleaf_calls=%lu\n", calls,
	       calls + (unsigned long)SIGNALS * CALLS_PER_SIGNAL);
}

UNTRACED static void moves_away(void)
{
	CHECK(!chdir("/"));
	for (int fd = 3; fd < 64; fd++)
		close(fd);
	outer();
}

UNTRACED static void file_limit(void)
{
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, 4096 }));
	many();
}

MAIN(CASE(once), CASE(many), CASE(mixed), CASE(tail), CASE(tail_to_unpatched), CASE(jumps),
     CASE(threads), CASE(forks), CASE(messages), CASE(cycles), CASE(interrupted), CASE(moves_away),
     CASE(file_limit))
