/* What the runtime needs inline from MIPS, with the o32 or n64 ABI. Safe in a signal handler. */
#pragma once

#include "arch/common/registers.h"

#if defined __mips64 && defined __MIPSEB__
#define TARGET_OPS arch_mips64
#elif defined __mips64
#define TARGET_OPS arch_mips64el
#elif defined __MIPSEB__
#define TARGET_OPS arch_mips
#else
#define TARGET_OPS arch_mipsel
#endif
#define TARGET_HAS_HALF_OFFSETS true
#define TARGET_PAGE_LIMIT 65536
/* A jump cannot leave its region of 256 MiB, so nearer is better. */
#define TARGET_HOOK_REACH (16 << 20)
#define TARGET_VDSO_CLOCK "__vdso_clock_gettime"
#define TARGET_STACK_POINTER 29
#define TARGET_LINK_REGISTER 31
#define TARGET_FIRST_ARGUMENT 4
#define TARGET_CONTEXT_STACK_POINTER(context) (context).gregs[29]

#ifndef __ASSEMBLER__

#define MIPS_SYSCALL_CHANGES                                                                       \
	"$1", "$3", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25", "hi", "lo", "memory"

/* The kernel restarts a call at the instruction before "syscall", so that one must set v0. */
static inline long target_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long v0 __asm__("$2"), a0 __asm__("$4") = a, a1 __asm__("$5") = b;
	register long a2 __asm__("$6") = c, a3 __asm__("$7") = d;
#ifdef __mips64
	register long a4 __asm__("$8") = e, a5 __asm__("$9") = f;
	__asm__ volatile("move $2, %4; syscall"
			 : "=&r"(v0), "+r"(a3), "+r"(a4), "+r"(a5)
			 : "r"(number), "r"(a0), "r"(a1), "r"(a2)
			 : MIPS_SYSCALL_CHANGES);
#else
	__asm__ volatile("addiu $sp, -32; sw %3, 16($sp); sw %4, 20($sp); move $2, %2; syscall;"
			 "addiu $sp, 32"
			 : "=&r"(v0), "+r"(a3)
			 : "r"(number), "r"(e), "r"(f), "r"(a0), "r"(a1), "r"(a2)
			 : "$8", "$9", MIPS_SYSCALL_CHANGES);
#endif
	return a3 ? -v0 : v0;
}

#include "arch/common/no_counter.h"

#endif
