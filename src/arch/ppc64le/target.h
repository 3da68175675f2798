/* What the runtime needs inline from ppc64le. Safe in a signal handler. */
#pragma once

#include "arch/common/registers.h"

#define TARGET_OPS arch_ppc64le
#define TARGET_PAGE_LIMIT 65536
#define TARGET_HOOK_REACH (32 << 20)
#define TARGET_VDSO_CLOCK "__kernel_clock_gettime"
#define TARGET_STACK_POINTER 1
#define TARGET_LINK_REGISTER 0 /* where the sled has put it */
#define TARGET_FIRST_ARGUMENT 3
#define TARGET_LINKAGE_SIZE 32
#define TARGET_SYMBOL_ENTRY_BITS STO_PPC64_LOCAL_MASK
#define TARGET_CONTEXT_STACK_POINTER(context) (context).gp_regs[1]

#ifndef __ASSEMBLER__

static inline uint64_t target_ticks(void)
{
	uint64_t ticks;
	__asm__ volatile("mfspr %0, 268" : "=r"(ticks));
	return ticks;
}

static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r0 __asm__("r0") = number, r3 __asm__("r3") = a, r4 __asm__("r4") = b;
	register long r5 __asm__("r5") = c, r6 __asm__("r6") = d, r7 __asm__("r7") = e;
	register long r8 __asm__("r8") = f;
	__asm__ volatile("sc; bns+ 1f; neg %1, %1; 1:"
			 : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7), "+r"(r8)
			 :
			 : "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
	return r3;
}

#include "arch/common/steady_counter.h"

#endif
