#include "arch/arm/sleds.h"
#include "assembly.inc"

/* The sled has pushed ip and lr. The flags are live, and before a pop the stack is not aligned. */
BEGIN_HIDDEN(trampoline_general)
	.cfi_def_cfa_offset ARM_SPILL_SIZE
	sub	sp, sp, #REGISTERS_SIZE
	.cfi_adjust_cfa_offset REGISTERS_SIZE
	stm	sp, {r0-r11}
	.cfi_rel_offset r4, REGISTER(4)
	mrs	r0, apsr
	str	r0, [sp, #REGISTERS_FLAGS]
	str	lr, [sp, #REGISTERS_RESUME]
	.cfi_rel_offset lr, REGISTERS_RESUME
	add	r1, sp, #REGISTERS_SIZE
	ldm	r1!, {r0, r2}
	add	r3, sp, #REGISTER(12)
	stm	r3, {r0-r2}
	mov	r4, sp
	.cfi_def_cfa_register r4
	mov	r0, sp
	bic	sp, sp, #7
	bl	port_hit
	mov	sp, r4
	.cfi_def_cfa_register sp
	ldr	r0, [sp, #REGISTERS_FLAGS]
	msr	APSR_nzcvq, r0
	ldr	lr, [sp, #REGISTERS_RESUME]
	ldm	sp, {r0-r4}
	add	sp, sp, #REGISTERS_SIZE
	.cfi_adjust_cfa_offset -REGISTERS_SIZE
	.cfi_restore r4
	.cfi_restore lr
	bx	lr
END(trampoline_general)

ALL_TRAMPOLINES_ARE_GENERAL

.macro PROBE_SLED tag
	b	1f
	.4byte	0, \tag
1:	push	{ip, lr}
	mov	ip, r0
	blx	ip
	pop	{ip, lr}
.endm

EMPTY_FUNCTION "bx lr"

BEGIN_HIDDEN(port_call_saving_vectors)
	push	{r4, lr}
	.cfi_def_cfa_offset 8
	.cfi_rel_offset r4, 0
	.cfi_rel_offset lr, 4
	mov	r2, r0
	mov	r0, r1
#ifdef __ARM_FP
	vmrs	r4, fpscr
	vpush	{d0-d7}
	.cfi_adjust_cfa_offset 64
	blx	r2
	vpop	{d0-d7}
	.cfi_adjust_cfa_offset -64
	vmsr	fpscr, r4
#else
	blx	r2
#endif
	pop	{r4, pc}
END(port_call_saving_vectors)
