#include "assembly.inc"

.macro CONTEXT_WRAPPER name
BEGIN(\name)
	aghi	%r15, -FRAME_SIZE
	.cfi_adjust_cfa_offset FRAME_SIZE
	stmg	%r2, %r14, SAVED(2)(%r15)
	.cfi_rel_offset %r14, SAVED(14)
	brasl	%r14, hook_\name
	lgr	%r1, %r2
	lmg	%r2, %r14, SAVED(2)(%r15)
	aghi	%r15, FRAME_SIZE
	.cfi_adjust_cfa_offset -FRAME_SIZE
	.cfi_restore %r14
	br	%r1
END(\name)
.endm

ALL_CONTEXT_WRAPPERS
