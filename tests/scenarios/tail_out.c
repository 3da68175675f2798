/* What follows a tail call into libc: a callback from it, or new calls that look much like one.
 * flags: -fno-builtin
 * exit: 0
 * stdout: sorted=1 total=550
 * calls: main=1 sort=10 measure=40 wide=10 plain=10
 * stack: main;sort;compare
 * stack: main;wide
 * stack: main;plain
 * stack: main;compare
 * never: measure;wide
 * never: measure;plain
 * never: measure;compare
 * never: measure;measure
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static int numbers[] = { 3, 1, 2 };
static volatile long total, sink;
static const char *volatile text = "text", *volatile empty = "";
static size_t (*volatile indirect)(const char *) = strlen;

NOINLINE int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}
NOINLINE void sort(void)
{
	qsort(numbers, 3, sizeof *numbers, compare);
}
NOINLINE size_t measure(const char *word)
{
	return *word ? strlen(word) : indirect(word);
}
NOINLINE size_t plain(const char *word)
{
	return (size_t)*word;
}

/* Some of its arguments are pushed, so it enters below where its caller's other callees do. */
NOINLINE void wide(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	total += a + b + c + d + e + f + g + h + i + j;
}

static size_t (*volatile table[])(const char *) = { measure, measure, plain };

int main(void)
{
	for (int round = 0; round < 10; round++) {
		sort();
		sink = (long)measure(text);
		wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
		sink = (long)measure(empty);
		qsort(numbers, 3, sizeof *numbers, compare);
#pragma nounroll
		for (int i = 0; i < 3; i++)
			sink = (long)table[i]("one call site");
	}
	printf("sorted=%d total=%ld\n", numbers[0], total);
	return 0;
}
