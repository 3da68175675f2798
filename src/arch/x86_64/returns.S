#include "arch/returns.h"
#include "arch/x86_64/assembly.inc"
#include "format/slot.h"

#define PUSH_SIZE 6
#define JMP8 0xeb
#define JMP32 0xe9

/* The stubs' unwind rules. An unwinder arrives with rip at a stub's start, or inside it after a
 * signal. The frame has no size, which libgcc accepts only for a signal frame. It does not subtract
 * 1 from such a frame's return address, so the rule does that. */
	.p2align 4
	.cfi_startproc simple
	.cfi_signal_frame
	/* With pushed = (rip & 7) != 0: CFA = rsp + pushed * 8 */
	.cfi_escape 0x0f, 11, 0x77, 0, 0x80, 0, 0x37, 0x1a, 0x30, 0x2e, 0x33, 0x24, 0x22
	/* rip = *(pushed ? rsp : the push's displacement + rip + PUSH_SIZE) - 1 */
	.cfi_escape 0x16, 16, 22, 0x80, 0, 0x37, 0x1a, 0x28, 10, 0
	.cfi_escape 0x80, 2, 0x94, 4, 0x80, PUSH_SIZE, 0x22, 0x2f, 2, 0, 0x77, 0, 0x06, 0x31, 0x1c
	.fill	RETURN_STUB_SIZE, 1, 0xcc /* unwinders look one byte before a return address */
	.globl	return_stubs
	.hidden	return_stubs
	.type	return_stubs, @function
return_stubs:
	.set	slot, 0
	.rept	RETURN_STUB_COUNT / RETURN_STUB_GROUP
	.rept	RETURN_STUB_GROUP - 2
	push	return_slots + 8 * slot(%rip)
	.byte	JMP8, (RETURN_STUB_GROUP - 2 - slot % RETURN_STUB_GROUP) * RETURN_STUB_SIZE - 2
	.set	slot, slot + 1
	.endr
	/* The others hop to this stub's jump, which is too long for one place. */
	push	return_slots + 8 * slot(%rip)
	.byte	JMP32
	.long	report_return - . - 4
	.fill	5, 1, 0xcc
	.set	slot, slot + 2
	.endr
	.cfi_endproc
	.size	return_stubs, . - return_stubs

/* This imitates an exit sled, so that the trampoline finds a tag. It leaves by a jump, because the
 * CPU has already used its prediction for this return. */
report_return:
	.cfi_startproc
	.byte	0xa9
	.long	TAG_RETURN
	call	trampoline_coarse_exit /* reads the real clock unless there is a coarse one */
	lea	8(%rsp), %rsp
	.cfi_def_cfa_offset 0
	notrack jmp *-8(%rsp)
	.cfi_endproc

#define SAVED_RSP 32

BEGIN_HIDDEN(port_set_return_address)
	mov	SAVED_RSP(%rdi), %rax
	mov	%rsi, (%rax)
	ret
END(port_set_return_address)

BEGIN_HIDDEN(port_has_shadow_stack)
	xor	%ecx, %ecx
	xor	%eax, %eax
	rdsspq	%rcx /* does nothing without one */
	test	%rcx, %rcx
	setnz	%al
	ret
END(port_has_shadow_stack)
