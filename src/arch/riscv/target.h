/* What the runtime needs inline from RISC-V 64. Safe in a signal handler. */
#pragma once

#include "arch/common/registers.h"

#define TARGET_OPS arch_riscv64
#define TARGET_PAGE_LIMIT 4096
/* A function that only returns is two bytes long. */
#define TARGET_HOOKS_CALLERS
#define TARGET_VDSO_CLOCK "__vdso_clock_gettime"
#define TARGET_STACK_POINTER 2
#define TARGET_LINK_REGISTER 1
#define TARGET_FIRST_ARGUMENT 10
#define TARGET_CONTEXT_STACK_POINTER(context) (context).__gregs[REG_SP]

#ifndef __ASSEMBLER__

static inline uint64_t target_ticks(void)
{
	uint64_t ticks;
	__asm__ volatile("rdtime %0" : "=r"(ticks));
	return ticks;
}

static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long a7 __asm__("a7") = number, a0 __asm__("a0") = a, a1 __asm__("a1") = b;
	register long a2 __asm__("a2") = c, a3 __asm__("a3") = d, a4 __asm__("a4") = e;
	register long a5 __asm__("a5") = f;
	__asm__ volatile("ecall"
			 : "+r"(a0)
			 : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5)
			 : "memory");
	return a0;
}

#include "arch/common/steady_counter.h"

#endif
