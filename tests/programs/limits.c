/* Restricts itself, or makes many threads and children, as its arguments say, in order. */
#define _GNU_SOURCE
#include <errno.h>
#include <fluoro/fluoro.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED __attribute__((xray_never_instrument))
#define CHECK(done) ((done) ? (void)0 : (perror(#done), exit(1)))

static volatile long sink;
static pthread_barrier_t barrier;
static long calls_each = 1;

__attribute__((noinline)) void leaf(void)
{
	sink++;
}

UNTRACED static void calls(long count)
{
	while (count--)
		leaf();
}

UNTRACED static void *meet(void *unused)
{
	calls(calls_each);
	pthread_barrier_wait(&barrier);
	return unused;
}

/* They are all alive at once. */
UNTRACED static void threads(long count)
{
	pthread_t *all = calloc((size_t)count, sizeof *all);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_barrier_init(&barrier, NULL, (unsigned)count);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&all[i], &small, meet, NULL));
	for (long i = 0; i < count; i++)
		pthread_join(all[i], NULL);
	free(all);
}

/* One at a time, and each makes one call. */
UNTRACED static void children(long count, int wait_flags)
{
	while (count--) {
		pid_t child = fork();
		if (!child) {
			leaf();
			_exit(0);
		}
		CHECK(!waitid(P_PID, (id_t)child, &(siginfo_t){ 0 }, WEXITED | wait_flags));
	}
}

UNTRACED static void pauses(long count)
{
	while (count--) {
		fluoro_stop();
		leaf();
		fluoro_start();
		leaf();
	}
}

/* Each is killed while it waits for an answer, if the recorder is stopped. */
UNTRACED static void killed_askers(long count)
{
	while (count--) {
		pid_t child = fork();
		if (!child)
			_exit(fluoro_trace_function("leaf"));
		usleep(20000);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
}

UNTRACED static void print_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%lld\n", now.tv_sec * 1000LL + now.tv_nsec / 1000000);
}

UNTRACED static void filter(unsigned call, unsigned action)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }));
}

UNTRACED static void sandbox(void)
{
	if (!getuid())
		CHECK(!unshare(CLONE_NEWIPC) && !chroot(".") && !setuid(65534));
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	filter(SYS_shmat, SECCOMP_RET_KILL_PROCESS);
	filter(SYS_shmget, SECCOMP_RET_KILL_PROCESS);
	filter(SYS_munlock, SECCOMP_RET_KILL_PROCESS);
}

UNTRACED static void print_status(const char *field)
{
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof line, status))
		if (!strncmp(line, field, strlen(field)))
			printf("%ld\n", atol(line + strlen(field) + 1));
	fclose(status);
}

#define IS(word) (!strcmp(verb, word))
#define NUMBER atol(*next++)

UNTRACED int main(int count, char **next)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (next += count > 0; *next;) {
		const char *verb = *next++;
		if (IS("calls"))
			calls(NUMBER);
		else if (IS("calls-each"))
			calls_each = NUMBER;
		else if (IS("threads"))
			threads(NUMBER);
		else if (IS("children") || IS("zombies"))
			children(NUMBER, IS("zombies") ? WNOWAIT : 0);
		else if (IS("pauses"))
			pauses(NUMBER);
		else if (IS("killed-askers"))
			killed_askers(NUMBER);
		else if (IS("ask"))
			printf("%d\n", fluoro_trace_function("leaf"));
		else if (IS("time"))
			print_milliseconds();
		else if (IS("user"))
			CHECK(getuid() || !setuid(65534));
		else if (IS("lock"))
			CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
		else if (IS("raw-lock"))
			CHECK(!syscall(SYS_mlockall, MCL_CURRENT | MCL_FUTURE));
		else if (IS("allocate"))
			CHECK((sink = (long)malloc((size_t)NUMBER << 20)));
		else if (IS("sandbox"))
			sandbox();
		else if (IS("refuse-mremap"))
			filter(SYS_mremap, SECCOMP_RET_ERRNO | EPERM);
		else if (IS("status"))
			print_status(*next++);
		else if (IS("say"))
			puts(*next++);
		else if (IS("wait"))
			sink = getchar();
		else
			abort();
	}
	return 0;
}
