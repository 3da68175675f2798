/* A process of one thread, which attaching must borrow and give back as it was.
 * Given a number, it sleeps that many seconds and prints when it woke. "pause" waits for SIGUSR1 to
 * interrupt a read. "vectors" keeps values in AArch64's scalable registers until that signal comes.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t signalled;

static void on_signal(int signal)
{
	signalled = signal;
}

static int keep_vectors(void)
{
	long lost = 0;
#ifdef __aarch64__
	if (getauxval(AT_HWCAP) & HWCAP_SVE)
		__asm__ volatile(
			".arch_extension sve; ptrue p1.b; dup z20.b, #7\n"
			"1: ldr w9, [%1]; cbz w9, 1b\n"
			"ptrue p0.b; cmpeq p1.b, p1/z, z20.b, #7; cntp %0, p0, p1.b; decb %0"
			: "=r"(lost)
			: "r"(&signalled)
			: "x9", "v20", "cc", "memory");
#endif
	while (!signalled)
		continue;
	return lost != 0;
}

int main(int count, char **words)
{
	struct timespec time = { strtol(words[count - 1], NULL, 10), 0 };
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	puts("ready");
	fflush(stdout);
	if (!strcmp(words[count - 1], "vectors"))
		return keep_vectors();
	if (!strcmp(words[count - 1], "pause"))
		return read(0, &time, 1) != -1 || errno != EINTR || !signalled;
	if (nanosleep(&time, NULL))
		return 1;
	clock_gettime(CLOCK_MONOTONIC, &time);
	printf("%ld.%09ld\n", (long)time.tv_sec, time.tv_nsec);
}
