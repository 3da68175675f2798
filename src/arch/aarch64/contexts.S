#include "assembly.inc"

.macro CONTEXT_WRAPPER name
BEGIN(\name)
	SIGN_RETURN
	stp	x29, x30, [sp, #-80]!
	.cfi_def_cfa_offset 80
	.cfi_rel_offset x30, 8
	stp	x0, x1, [sp, #16]
	stp	x2, x3, [sp, #32]
	stp	x4, x5, [sp, #48]
	stp	x6, x7, [sp, #64]
	bl	hook_\name
	mov	x16, x0
	ldp	x0, x1, [sp, #16]
	ldp	x2, x3, [sp, #32]
	ldp	x4, x5, [sp, #48]
	ldp	x6, x7, [sp, #64]
	ldp	x29, x30, [sp], #80
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	CHECK_RETURN
	br	x16
END(\name)
.endm

ALL_CONTEXT_WRAPPERS
