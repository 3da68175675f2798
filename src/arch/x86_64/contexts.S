/* Wrappers of libc's context functions. Each tells the runtime, then jumps to the real one
 * with the caller's registers and stack, so that no frame of ours is ever saved in a context. */
#include "arch/x86_64/assembly.inc"

.macro CONTEXT_WRAPPER name
BEGIN(\name)
	.irp	register, rax, rdi, rsi, rdx, rcx, r8, r9
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
	call	hook_\name
	mov	%rax, %r11
	.irp	register, r9, r8, rcx, rdx, rsi, rdi, rax
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp	*%r11
END(\name)
.endm

CONTEXT_WRAPPER makecontext
CONTEXT_WRAPPER setcontext
CONTEXT_WRAPPER swapcontext
