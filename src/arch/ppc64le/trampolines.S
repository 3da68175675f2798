#include "assembly.inc"

#define NOT_KEPT_BY_C 0, 2, ARGUMENTS, 11

/* The sled has put its function's return address in r0. An unwinder has to give that function its
 * link register back, so this frame names the sled's address in the column of r12. */
BEGIN_HIDDEN(trampoline_general)
.Lgeneral:
	.cfi_return_column 12
	.cfi_register 12, lr
	.cfi_register lr, 0
	stdu	1, -FRAME_SIZE(1)
	.cfi_def_cfa_offset FRAME_SIZE
	EACH	std, NOT_KEPT_BY_C
	.cfi_rel_offset lr, LINKAGE + REGISTER(0)
	.cfi_rel_offset 2, LINKAGE + REGISTER(2)
	mflr	0
	std	0, LINKAGE + REGISTERS_RESUME(1)
	.cfi_rel_offset 12, LINKAGE + REGISTERS_RESUME
	addi	0, 1, FRAME_SIZE
	std	0, LINKAGE + REGISTER(TARGET_STACK_POINTER)(1)
	SET_TOC
	addi	3, 1, LINKAGE
	bl	port_hit
	nop
	ld	0, LINKAGE + REGISTERS_RESUME(1)
	mtlr	0
	EACH	ld, NOT_KEPT_BY_C
	addi	1, 1, FRAME_SIZE
	.cfi_def_cfa_offset 0
	.cfi_register 12, lr
	.cfi_register lr, 0
	.cfi_restore 2
	blr
END(trampoline_general)

ALL_TRAMPOLINES_ARE_GENERAL

.macro PROBE_SLED tag
	b	1f
	.4byte	0, \tag, 0
1:	mflr	0
	bl	.Lgeneral
	mtlr	0
.endm

EMPTY_FUNCTION blr

/* The floating-point and vector registers that C does not keep, by their VSX numbers. */
.macro EACH_VECTOR operation
	li	11, LINKAGE
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13, 32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51
	\operation \n, 1, 11
	addi	11, 11, 16
	.endr
.endm

#define SAVED_STATUS (LINKAGE + 34 * 16)
#define SAVED_SIZE (SAVED_STATUS + 16)

	.machine power8

BEGIN_HIDDEN(port_call_saving_vectors)
	mflr	0
	std	0, LINKAGE_RETURN(1)
	stdu	1, -SAVED_SIZE(1)
	.cfi_def_cfa_offset SAVED_SIZE
	.cfi_offset lr, LINKAGE_RETURN
	EACH_VECTOR stxvd2x
	mffs	0
	stfd	0, SAVED_STATUS(1)
	std	2, 24(1)
	mr	12, 3
	mr	3, 4
	mtctr	12
	bctrl
	ld	2, 24(1)
	lfd	0, SAVED_STATUS(1)
	mtfsf	0xff, 0
	EACH_VECTOR lxvd2x
	addi	1, 1, SAVED_SIZE
	.cfi_def_cfa_offset 0
	ld	0, LINKAGE_RETURN(1)
	mtlr	0
	.cfi_restore lr
	blr
END(port_call_saving_vectors)
