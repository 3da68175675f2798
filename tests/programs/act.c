/* Does what its arguments say, in order: "calls 1000 say ready wait exit 3". */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define UNTRACED __attribute__((xray_never_instrument))

static volatile long sink;
static volatile sig_atomic_t signals_seen;

NOINLINE void leaf(void)
{
	sink++;
}
NOINLINE void on_signal(int signal)
{
	signals_seen += signal > 0;
}

NOINLINE void *calls(void *count)
{
	for (long i = 0; i < (long)count; i++)
		leaf();
	return NULL;
}

NOINLINE void wait_for_input(void)
{
	char byte;
	sink = read(STDIN_FILENO, &byte, 1);
}

NOINLINE void *sleeper(void *barrier)
{
	pthread_barrier_wait(barrier);
	while (sink >= 0)
		pause();
	return NULL;
}

NOINLINE void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	sink++;
}

NOINLINE void doze(long milliseconds)
{
	usleep((unsigned)milliseconds * 1000);
}

NOINLINE void die(int signal)
{
	raise(signal);
	sink++;
}

UNTRACED static void run_threads(long count, long calls_each, int at_once)
{
	pthread_t *threads = calloc((size_t)count, sizeof(pthread_t));
	for (long i = 0; i < count; i++) {
		pthread_create(&threads[i], NULL, calls, (void *)calls_each);
		if (!at_once)
			pthread_join(threads[i], NULL);
	}
	for (long i = 0; at_once && i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

UNTRACED static void start_sleepers(long count)
{
	static pthread_barrier_t barrier;
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
	for (long i = 0; i < count; i++)
		pthread_create(&thread, NULL, sleeper, &barrier);
	pthread_barrier_wait(&barrier);
}

UNTRACED static void print_file(const char *path)
{
	FILE *file = fopen(path, "r");
	for (int c; (c = getc(file)) != EOF;)
		putchar(c);
	fclose(file);
}

/* As a hardened system does. */
UNTRACED static void refuse_writable_code(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 13),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ sizeof rules / sizeof *rules, rules });
}

/* As a wild pointer might. */
UNTRACED static void scribble_on_buffers(unsigned seed)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	while (fgets(line, sizeof line, maps)) {
		char *dash;
		unsigned *start = (unsigned *)strtoul(line, &dash, 16),
			 *end = (unsigned *)strtoul(dash + 1, NULL, 16);
		for (int i = 0; strstr(line, "SYSV") && i < (end - start) / 5; i++)
			start[rand_r(&seed) % (end - start)] =
				(unsigned)rand_r(&seed) >> rand_r(&seed) % 31;
	}
	fclose(maps);
}

UNTRACED static void use_library(const char *path, int remove)
{
	void *library = dlopen(path, RTLD_NOW);
	if (remove)
		unlink(path);
	((void (*)(void))dlsym(library, "entry"))();
	dlclose(library);
}

UNTRACED static void become_daemon(void)
{
	if (fork() || setsid() < 0 || fork())
		_exit(0);
}

/* The child raises the signal, or exits with 7 if that is 0. */
UNTRACED static void lose_child(const char *how, int signal)
{
	siginfo_t info;
	pid_t pid = fork();
	if (!pid) {
		die(signal);
		_exit(7);
	}
	if (!strcmp(how, "wait"))
		wait(NULL);
	else if (!strcmp(how, "waitid") && !waitid(P_PID, (id_t)pid, &info, WEXITED))
		printf("%d\n", info.si_status);
	else if (waitpid(pid, &signal, 0) == pid)
		printf("%d\n", WIFSIGNALED(signal) ? WTERMSIG(signal) : WEXITSTATUS(signal));
}

#define IS(word) (!strcmp(verb, word))
#define NUMBER atol(*next++)

int main(int count, char **next)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (next += count > 0; *next;) {
		const char *verb = *next++;
		if (IS("calls"))
			calls((void *)NUMBER);
		else if (IS("descend"))
			descend(NUMBER);
		else if (IS("say"))
			puts(*next++);
		else if (IS("pid"))
			printf("%d\n", getpid());
		else if (IS("wait"))
			wait_for_input();
		else if (IS("nap"))
			usleep((unsigned)NUMBER * 1000);
		else if (IS("doze"))
			doze(NUMBER);
		else if (IS("raise"))
			die((int)NUMBER);
		else if (IS("catch"))
			signal((int)NUMBER, on_signal);
		else if (IS("signals"))
			printf("%d\n", signals_seen);
		else if (IS("exit"))
			exit((int)NUMBER);
		else if (IS("exec"))
			return execvp(*next, next);
		else if (IS("system"))
			sink = system(*next++);
		else if (IS("child"))
			next += 2, lose_child(next[-2], atoi(next[-1]));
		else if (IS("daemon"))
			become_daemon();
		else if (IS("threads"))
			run_threads(NUMBER, 10, 0);
		else if (IS("crowd"))
			run_threads(NUMBER, 1000000, 1);
		else if (IS("sleepers"))
			start_sleepers(NUMBER);
		else if (IS("print"))
			print_file(*next++);
		else if (IS("harden"))
			refuse_writable_code();
		else if (IS("scribble"))
			scribble_on_buffers((unsigned)NUMBER);
		else if (IS("use") || IS("use-once"))
			use_library(*next++, IS("use-once"));
		else
			abort();
	}
	return 0;
}
