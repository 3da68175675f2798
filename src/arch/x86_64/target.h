/* What the runtime needs inline from the CPU it is built for. Safe in a signal handler. */
#pragma once

#include <cpuid.h>

#include "arch/arch.h"

#define TARGET_OPS arch_x86_64
#define TARGET_SEES_RETURNS
#define TARGET_RECORDS_SITES
#define TARGET_POLLS_GENERATION
#define TARGET_CAPTURES_REGISTERS
#define TARGET_HAS_COARSE_PATH
#define TARGET_HAS_FAST_PATH 1
#define TARGET_PAGE_LIMIT 4096
#define TARGET_HOOK_REACH INT32_MAX
/* The name under which the kernel lists the cycle counter, for as long as it trusts it. */
#define TARGET_CLOCK_SOURCE "tsc"
#define TARGET_VDSO_CLOCK "__vdso_clock_gettime"

/* What the general trampolines save, in the order of the registers' numbers. */
struct registers {
	uint64_t general[16];
	uint64_t flags;
	const uint8_t *resume; /* inside the sled, after its call */
};

static inline uint64_t target_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

static inline bool target_ticks_are_steady(void)
{
	enum { POWER_LEAF = 7, INVARIANT_TSC = 1 << 8 };
	unsigned eax, ebx, ecx, edx;
	return __get_cpuid(0x80000000U + POWER_LEAF, &eax, &ebx, &ecx, &edx) && edx & INVARIANT_TSC;
}

/* Atomic against signal handlers, not against other threads. */
static inline bool target_local_swap(uintptr_t *place, uintptr_t expected, uintptr_t value)
{
	bool swapped;
	__asm__ volatile("cmpxchg %3, %1"
			 : "=@ccz"(swapped), "+m"(*place), "+a"(expected)
			 : "r"(value)
			 : "memory");
	return swapped;
}

/* Returns a negated error number on failure, and leaves errno alone. */
static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}
