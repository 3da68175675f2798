/* Measures the CPU time of one call with three integers, and of one with a string behind a pointer.
 * Usage: arguments integers|string CALLS */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : "+r"(value))

NOINLINE int integers(int a, long b, unsigned c)
{
	KEEP(a);
	return a + (int)b + (int)c;
}

NOINLINE int string(const char *text)
{
	KEEP(text);
	return *text;
}

NOINLINE int other(void)
{
	return (int)time(NULL);
}

static inline __attribute__((always_inline)) double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return other();
	long calls = atol(argv[2]);
	char *key = strdup("user:1000:profile");
	int wants_string = !strcmp(argv[1], "string");
	double start = cpu_ns();
	for (long i = 0; i < calls; i++) {
		int result = wants_string ? string(key) : integers((int)i, i >> 4, (unsigned)i % 7);
		KEEP(result);
	}
	printf("call_ns=%.2f\n", (cpu_ns() - start) / (double)calls);
	free(key);
	return 0;
}
