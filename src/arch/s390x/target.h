/* What the runtime needs inline from s390x. Safe in a signal handler. */
#pragma once

#include "arch/common/registers.h"

#define TARGET_OPS arch_s390x
#define TARGET_PAGE_LIMIT 4096
#define TARGET_HOOK_REACH UINT32_MAX
#define TARGET_VDSO_CLOCK "__kernel_clock_gettime"
#define TARGET_STACK_POINTER 15
#define TARGET_LINK_REGISTER 14
#define TARGET_FIRST_ARGUMENT 2
#define TARGET_LINKAGE_SIZE 160
#define TARGET_FRAME_BIAS TARGET_LINKAGE_SIZE
#define TARGET_CONTEXT_STACK_POINTER(context) (context).gregs[15]

#ifndef __ASSEMBLER__

#include <sys/syscall.h>

static inline uint64_t target_ticks(void)
{
	uint64_t ticks;
	__asm__ volatile("stckf %0" : "=Q"(ticks) : : "cc");
	return ticks;
}

static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	/* This one call takes its arguments in memory. */
	long in_memory[] = { a, b, c, d, e, f };
	long first = number == SYS_mmap ? (long)in_memory : a;
	register long r1 __asm__("r1") = number, r2 __asm__("r2") = first, r3 __asm__("r3") = b;
	register long r4 __asm__("r4") = c, r5 __asm__("r5") = d, r6 __asm__("r6") = e;
	register long r7 __asm__("r7") = f;
	__asm__ volatile("svc 0"
			 : "+d"(r2)
			 : "d"(r1), "d"(r3), "d"(r4), "d"(r5), "d"(r6), "d"(r7)
			 : "memory");
	return r2;
}

#include "arch/common/steady_counter.h"

#endif
