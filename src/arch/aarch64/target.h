/* What the runtime needs inline from AArch64. Safe in a signal handler. */
#pragma once

#include "arch/common/registers.h"

#define TARGET_OPS arch_aarch64
#define TARGET_SEES_RETURNS
#define TARGET_RECORDS_SITES
#define TARGET_POLLS_GENERATION
#define TARGET_CAPTURES_REGISTERS
#define TARGET_HAS_COARSE_PATH
#define TARGET_HAS_FAST_PATH 1
#define TARGET_PAGE_LIMIT 65536
#define TARGET_HOOK_REACH (128 << 20)
#define TARGET_VDSO_CLOCK "__kernel_clock_gettime"
#define TARGET_STACK_POINTER 31
#define TARGET_LINK_REGISTER 30
#define TARGET_FIRST_ARGUMENT 0
#define TARGET_CONTEXT_STACK_POINTER(context) (context).sp
#define TARGET_THREAD_POINTER() ((uintptr_t)__builtin_thread_pointer())
/* What attach.c has found, less the runtime's few other thread-local variables. */
#define TARGET_THREAD_SIZE_LIMIT 160
#define TARGET_CODE_GUARD(type, value) a64_code_guard(type, value)

#ifndef __ASSEMBLER__

int a64_code_guard(uint32_t property, uint32_t value);
/* Called by the event trampolines. */
void a64_hit_custom(struct registers *registers);
void a64_hit_typed(struct registers *registers);

static inline uint64_t target_ticks(void)
{
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

#include "arch/common/steady_counter.h"

#endif
