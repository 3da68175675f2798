/* Hooks an empty function, as the runtime does the dynamic loader's. Distributions build that with
 * various flags, and so is this. It is linked with the port's own port.c. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/port.h"

enum { PAGE = 4096, LOOKED_AT = 32 };

static volatile int heard;

static void hook(void)
{
	heard++;
}

static __attribute__((noinline)) void empty(void)
{
	__asm__ volatile("" ::: "memory");
}

int main(void)
{
	void (*volatile call)(void) = empty;
	uint8_t *code = (uint8_t *)call;
	struct patch patch;
	if (!port_plan_hook((struct code){ code, LOOKED_AT, (uintptr_t)code }, (uintptr_t)hook,
			    &patch) ||
	    mprotect(code - (uintptr_t)code % PAGE, PAGE + LOOKED_AT,
		     PROT_READ | PROT_WRITE | PROT_EXEC))
		return 1;
	memcpy(code, patch.on, patch.size);
	port_flush_code(code, patch.size);
	call();
	call();
	printf("%d\n", heard);
}
