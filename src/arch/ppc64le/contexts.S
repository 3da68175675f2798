#include "assembly.inc"

/* The caller came through its PLT, and so restores its own r2 afterwards. */
.macro CONTEXT_WRAPPER name
BEGIN(\name)
	mflr	0
	stdu	1, -FRAME_SIZE(1)
	.cfi_def_cfa_offset FRAME_SIZE
	EACH	std, 0, ARGUMENTS
	.cfi_rel_offset lr, LINKAGE + REGISTER(0)
	SET_TOC
	bl	hook_\name
	nop
	mr	12, 3
	mtctr	12
	EACH	ld, 0, ARGUMENTS
	mtlr	0
	addi	1, 1, FRAME_SIZE
	.cfi_def_cfa_offset 0
	.cfi_restore lr
	bctr
END(\name)
.endm

ALL_CONTEXT_WRAPPERS
