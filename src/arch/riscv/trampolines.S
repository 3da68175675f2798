#include "assembly.inc"

#define NOT_KEPT_BY_C 1, 6, 7, ARGUMENTS, 28, 29, 30, 31

BEGIN_HIDDEN(trampoline_general)
	.cfi_return_column t0
	addi	sp, sp, -REGISTERS_SIZE
	.cfi_def_cfa_offset REGISTERS_SIZE
	EACH	STORE, NOT_KEPT_BY_C
	.cfi_rel_offset ra, REGISTER(1)
	STORE	t0, REGISTERS_RESUME(sp)
	.cfi_rel_offset t0, REGISTERS_RESUME
	addi	t0, sp, REGISTERS_SIZE
	STORE	t0, REGISTER(TARGET_STACK_POINTER)(sp)
	mv	a0, sp
	call	port_hit
	EACH	LOAD, NOT_KEPT_BY_C
	.cfi_restore ra
	/* Erase the saved return address, or port_call_is_over would take the call for open. */
	STORE	zero, REGISTER(1)(sp)
	LOAD	t0, REGISTERS_RESUME(sp)
	addi	sp, sp, REGISTERS_SIZE
	.cfi_def_cfa_offset 0
	.cfi_restore t0
	jr	t0
END(trampoline_general)

ALL_TRAMPOLINES_ARE_GENERAL

.macro PROBE_SLED tag
	.option	push
	.option	norvc
	j	1f
	.4byte	\tag
	.fill	13, 4, 0
1:	mv	t0, a0
	jalr	t0, t0
	.option	pop
.endm

EMPTY_FUNCTION ret

#define SAVED_RETURN (32 * 8)
#define SAVED_STATUS (SAVED_RETURN + 8)
#define SAVED_SIZE (SAVED_RETURN + 16)

.macro EACH_FLOAT operation
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, ARGUMENTS, 28, 29, 30, 31
	\operation f\n, \n * 8(sp)
	.endr
.endm

BEGIN_HIDDEN(port_call_saving_vectors)
	addi	sp, sp, -SAVED_SIZE
	.cfi_def_cfa_offset SAVED_SIZE
	STORE	ra, SAVED_RETURN(sp)
	.cfi_rel_offset ra, SAVED_RETURN
	frflags	t1
	STORE	t1, SAVED_STATUS(sp)
	EACH_FLOAT fsd
	mv	t1, a0
	mv	a0, a1
	jalr	t1
	EACH_FLOAT fld
	LOAD	t1, SAVED_STATUS(sp)
	fsflags	t1
	LOAD	ra, SAVED_RETURN(sp)
	addi	sp, sp, SAVED_SIZE
	.cfi_def_cfa_offset 0
	.cfi_restore ra
	ret
END(port_call_saving_vectors)
