/* Counts entries through LLVM's own runtime, if COUNT_ENTRIES is set, and prints the count of
 * each function's address. Link with -no-pie. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define UNTRACED __attribute__((xray_never_instrument))

int __xray_set_handler(void (*handler)(int32_t, int));
int __xray_patch(void);
uintptr_t __xray_function_address(int32_t id);

static unsigned long counts[1 << 16];

UNTRACED static void count(int32_t id, int type)
{
	counts[id] += type == 0;
}

UNTRACED static void print_counts(void)
{
	for (int32_t id = 1; id < 1 << 16; id++)
		if (counts[id])
			fprintf(stderr, "%lu %lu\n", __xray_function_address(id), counts[id]);
}

UNTRACED __attribute__((constructor)) static void start(void)
{
	if (getenv("COUNT_ENTRIES") && __xray_set_handler(count) && __xray_patch())
		atexit(print_counts);
}
