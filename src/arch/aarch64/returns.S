#include "arch/aarch64/sleds.h"
#include "arch/returns.h"
#include "assembly.inc"
#include "format/slot.h"

#define LAST_IN_GROUP ((RETURN_STUB_GROUP - 1) * RETURN_STUB_SIZE)

/* The stubs' unwind rules. An unwinder arrives with a stub's address in x30, perhaps signed. The
 * frame has no size, which libgcc accepts only for a signal frame. It does not subtract 1 from such
 * a frame's return address, so the rule does that. */
	.p2align 7
	.cfi_startproc
	.cfi_signal_frame
	/* With stub = the low 48 bits of x30: x30 = *(stub + *(stub | LAST_IN_GROUP)) - 1 */
	.cfi_escape 0x16, 30, 16, 0x8e, 0, 0x40, 0x24, 0x40, 0x25, 0x12, 0x08, LAST_IN_GROUP, 0x21
	.cfi_escape 0x94, 4, 0x22, 0x06, 0x31, 0x1c
	.fill	RETURN_STUB_GROUP, RETURN_STUB_SIZE, 0 /* unwinders look one byte before a return address */
	.globl	return_stubs
	.hidden	return_stubs
	.type	return_stubs, %function
return_stubs:
	.set	slot, 0
	.rept	RETURN_STUB_COUNT / RETURN_STUB_GROUP
	.rept	RETURN_STUB_GROUP - 1
	adr	x17, .
	b	.Lload_slot
	.endr
	/* The distance from any stub to its slot. */
	.word	return_slots + 8 * (slot + RETURN_STUB_GROUP - 1) - ., 0
	.set	slot, slot + RETURN_STUB_GROUP
	.endr
.Lload_slot:
	orr	x16, x17, #LAST_IN_GROUP
	ldr	w16, [x16]
	ldr	x17, [x17, x16]
	b	report_return
	.cfi_endproc
	.size	return_stubs, . - return_stubs

/* This imitates the end of a sled, so that the trampoline finds a tag. */
	.word	TAG_RETURN
	.word	0
report_return:
	.cfi_startproc
	.cfi_register x30, x17
	nop
	bl	trampoline_coarse_exit /* reads the real clock unless there is a coarse one */
	.cfi_restore x30
	ret
	.cfi_endproc

/* The trampoline takes x30 from the copy of x17 that follows the struct registers. */
BEGIN_HIDDEN(port_set_return_address)
	str	x1, [x0, #REGISTERS_SIZE + 8]
	ret
END(port_set_return_address)

#define CHECK_FEATURES hint #40

BEGIN_HIDDEN(port_has_shadow_stack)
	mov	x16, #1
	CHECK_FEATURES /* clears that bit if the guarded control stack is on */
	eor	x0, x16, #1
	ret
END(port_has_shadow_stack)
