/* Calls library functions that return twice, never return, call back, or look at their caller. It
 * needs a libplugin.so that only its own run path leads to. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static jmp_buf back;
static void (*volatile stored_free)(void *) = free;
static void *volatile kept;

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static NOINLINE void allocate(void)
{
	for (volatile int i = 0; i < 10; i++) {
		kept = malloc(100);
		free(kept);
	}
}

static NOINLINE void jump(void)
{
	if (!setjmp(back))
		longjmp(back, 1);
	usleep(20000);
	kept = NULL;
}

static NOINLINE int spawn(void)
{
	int status;
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (!child)
		_exit(7);
	waitpid(child, &status, 0);
	return WEXITSTATUS(status);
}

static NOINLINE void *look_at_caller(void)
{
	void *frames[4];
	backtrace(frames, 4);
	return frames[1] == __builtin_return_address(0) && dlsym(RTLD_NEXT, "puts")
		       ? dlopen("libplugin.so", RTLD_NOW)
		       : NULL;
}

int main(void)
{
	int numbers[] = { 2, 1 };
	allocate();
	jump();
	qsort(numbers, 2, sizeof *numbers, compare);
	int status = spawn(), found = look_at_caller() != NULL;
	printf("%d %d %d %d\n", numbers[0], status, found, stored_free == free);
	exit(3);
}
