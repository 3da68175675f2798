/* What the runtime needs inline from ARM. Safe in a signal handler. */
#pragma once

#include "arch/common/registers.h"

#define TARGET_OPS arch_arm
#define TARGET_PAGE_LIMIT 4096
#define TARGET_HOOK_REACH (16 << 20)
#define TARGET_VDSO_CLOCK "__vdso_clock_gettime"
#define TARGET_STACK_POINTER 13
#define TARGET_LINK_REGISTER 14
#define TARGET_FIRST_ARGUMENT 0
#define TARGET_RETURN_ADDRESS_WITHIN 20 /* only four variadic arguments can come above it */
#define TARGET_CONTEXT_STACK_POINTER(context) (context).arm_sp

#ifndef __ASSEMBLER__

/* r7 is set by hand, because Thumb code may have its frame pointer there. */
static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
	register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = f;
	__asm__ volatile("mov ip, r7; mov r7, %1; svc #0; mov r7, ip"
			 : "+r"(r0)
			 : "r"(number), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
			 : "ip", "memory");
	return r0;
}

#include "arch/common/no_counter.h"

#endif
