#include "assembly.inc"

.macro CONTEXT_WRAPPER name
BEGIN(\name)
	addi	sp, sp, -REGISTERS_SIZE
	.cfi_def_cfa_offset REGISTERS_SIZE
	EACH	STORE, 1, ARGUMENTS
	.cfi_rel_offset ra, REGISTER(1)
	call	hook_\name
	mv	t1, a0
	EACH	LOAD, 1, ARGUMENTS
	addi	sp, sp, REGISTERS_SIZE
	.cfi_def_cfa_offset 0
	.cfi_restore ra
	jr	t1
END(\name)
.endm

ALL_CONTEXT_WRAPPERS
