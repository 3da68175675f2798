#include "assembly.inc"

.macro CONTEXT_WRAPPER name
BEGIN(\name)
	push	{r0-r4, lr}
	.cfi_def_cfa_offset 24
	.cfi_offset lr, -4
	bl	hook_\name
	mov	ip, r0
	pop	{r0-r4, lr}
	.cfi_def_cfa_offset 0
	.cfi_restore lr
	bx	ip
END(\name)
.endm

ALL_CONTEXT_WRAPPERS
