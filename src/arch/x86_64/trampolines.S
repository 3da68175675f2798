#include "arch/port.h"
#include "arch/x86_64/assembly.inc"
#include "arch/x86_64/sleds.h"
#include "format/slot.h"

/* The hot path. It changes only the flags, which no calling convention keeps across a call.
 * The clock is read before the slot is reserved: if a signal handler comes in between, this
 * event merely looks early, and the packer moves it to the handler's end. */
BEGIN_HIDDEN(trampoline_fast)
	mov	%rax, -8(%rsp)
	mov	%rdx, -16(%rsp)
	mov	%rcx, -24(%rsp)
	mov	%rsi, -32(%rsp)
	mov	this_thread@gottpoff(%rip), %rsi
	mov	process_pass(%rip), %ecx
	cmp	%fs:THREAD_PASS(%rsi), %ecx
	jne	1f
	rdtsc
	mov	$SLOT_SIZE, %ecx
	xadd	%rcx, %fs:THREAD_CURSOR(%rsi)
	test	$BLOCK_ROOM_MASK, %ecx
	jz	1f
	lea	8(%rsp), %rsi
	mov	%rsi, (%rcx)
	mov	%eax, SLOT_TICKS_OFFSET(%rcx)
	mov	%dx, SLOT_TICKS_OFFSET + 4(%rcx)
	mov	(%rsp), %rax
	mov	-X86_TAG_BEFORE_RETURN(%rax), %eax
	mov	%eax, SLOT_TAG_OFFSET(%rcx)
	mov	-8(%rsp), %rax
	mov	-16(%rsp), %rdx
	mov	-24(%rsp), %rcx
	mov	-32(%rsp), %rsi
	ret
1:	mov	-8(%rsp), %rax
	mov	-16(%rsp), %rdx
	mov	-24(%rsp), %rcx
	mov	-32(%rsp), %rsi
	jmp	trampoline_general
END(trampoline_fast)

/* Builds a struct registers. The handler is C without vector code, and keeps the registers that
 * C keeps. An event sled can have the stack at either parity. */
.macro GENERAL handler
	pushfq
	.cfi_adjust_cfa_offset 8
	sub	$128, %rsp
	.cfi_adjust_cfa_offset 128
	.set	offset, 0
	.irp	register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	mov	%\register, offset(%rsp)
	.set	offset, offset + 8
	.endr
	addq	$144, 32(%rsp)
	.cfi_rel_offset %rbx, 24
	mov	%rsp, %rbx
	.cfi_def_cfa_register %rbx
	mov	%rsp, %rdi
	and	$-16, %rsp
	call	\handler
	mov	%rbx, %rsp
	.cfi_def_cfa_register %rsp
	mov	0(%rsp), %rax
	mov	8(%rsp), %rcx
	mov	16(%rsp), %rdx
	mov	24(%rsp), %rbx
	.cfi_restore %rbx
	mov	48(%rsp), %rsi
	mov	56(%rsp), %rdi
	mov	64(%rsp), %r8
	mov	72(%rsp), %r9
	mov	80(%rsp), %r10
	mov	88(%rsp), %r11
	add	$128, %rsp
	.cfi_adjust_cfa_offset -128
	popfq
	.cfi_adjust_cfa_offset -8
	ret
.endm

BEGIN_HIDDEN(trampoline_general)
	GENERAL sled_hit
END(trampoline_general)

BEGIN_HIDDEN(trampoline_custom)
	GENERAL sled_hit_custom
END(trampoline_custom)

BEGIN_HIDDEN(trampoline_typed)
	GENERAL sled_hit_typed
END(trampoline_typed)

/* x87, SSE, AVX and the three parts of AVX-512, and the most room that they take. */
#define XSAVE_PARTS 0xe7
#define XSAVE_SIZE 2688
#define XSAVE_HEADER 512

BEGIN_HIDDEN(port_call_saving_vectors)
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub	$XSAVE_SIZE, %rsp
	and	$-64, %rsp
	mov	%rdi, %rcx
	mov	%rsi, %rdi
	cmpb	$0, x86_has_xsave(%rip)
	je	1f
	xor	%edx, %edx
	.irp	word, 0, 1, 2, 3, 4, 5, 6, 7
	mov	%rdx, XSAVE_HEADER + 8 * \word(%rsp)
	.endr
	mov	$XSAVE_PARTS, %eax
	xsave	(%rsp)
	call	*%rcx
	xor	%edx, %edx
	mov	$XSAVE_PARTS, %eax
	xrstor	(%rsp)
	jmp	2f
1:	fxsave	(%rsp)
	call	*%rcx
	fxrstor	(%rsp)
2:	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
END(port_call_saving_vectors)
