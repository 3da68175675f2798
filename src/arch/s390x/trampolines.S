#include "assembly.inc"

BEGIN_HIDDEN(trampoline_general)
	.cfi_return_column %r0
	lgr	%r1, %r15
	aghi	%r15, -FRAME_SIZE
	.cfi_adjust_cfa_offset FRAME_SIZE
	stg	%r1, 0(%r15)
	stmg	%r2, %r14, SAVED(2)(%r15)
	.cfi_rel_offset %r14, SAVED(14)
	stg	%r1, SAVED(TARGET_STACK_POINTER)(%r15)
	.cfi_rel_offset %r15, SAVED(TARGET_STACK_POINTER)
	stg	%r0, LINKAGE + REGISTERS_RESUME(%r15)
	.cfi_rel_offset %r0, LINKAGE + REGISTERS_RESUME
	la	%r2, LINKAGE(%r15)
	brasl	%r14, port_hit
	lg	%r1, LINKAGE + REGISTERS_RESUME(%r15)
	lmg	%r2, %r15, SAVED(2)(%r15)
	.cfi_adjust_cfa_offset -FRAME_SIZE
	.cfi_register %r0, %r1
	.cfi_restore %r14
	.cfi_restore %r15
	br	%r1
END(trampoline_general)

ALL_TRAMPOLINES_ARE_GENERAL

.macro PROBE_SLED tag
	llilf	%r1, \tag
	brasl	%r0, trampoline_general
.endm

EMPTY_FUNCTION "br %r14"

#define SAVED_STATUS (LINKAGE + 32 * 16)
#define SAVED_SIZE (SAVED_STATUS + 8)

.macro EACH_FLOAT operation
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7
	\operation %f\n, LINKAGE + \n * 8(%r15)
	.endr
.endm

.macro EACH_VECTOR operation
	\operation %v0, %v15, LINKAGE(%r15)
	\operation %v16, %v31, LINKAGE + 16 * 16(%r15)
.endm

	.machine z13

BEGIN_HIDDEN(port_call_saving_vectors)
	stmg	%r14, %r15, 14 * 8(%r15)
	.cfi_rel_offset %r14, 14 * 8
	.cfi_rel_offset %r15, 15 * 8
	aghi	%r15, -SAVED_SIZE
	.cfi_adjust_cfa_offset SAVED_SIZE
	stfpc	SAVED_STATUS(%r15)
	lgr	%r1, %r2
	lgr	%r2, %r3
	larl	%r3, s390_has_vectors
	cli	0(%r3), 0
	jne	1f
	EACH_FLOAT std
	basr	%r14, %r1
	EACH_FLOAT ld
	j	2f
1:	EACH_VECTOR vstm
	basr	%r14, %r1
	EACH_VECTOR vlm
2:	lfpc	SAVED_STATUS(%r15)
	lmg	%r14, %r15, SAVED_SIZE + 14 * 8(%r15)
	.cfi_adjust_cfa_offset -SAVED_SIZE
	.cfi_restore %r14
	.cfi_restore %r15
	br	%r14
END(port_call_saving_vectors)
