#include "assembly.inc"

.macro CONTEXT_WRAPPER name
BEGIN(\name)
	ADDI	$sp, $sp, -FRAME_SIZE
	.cfi_def_cfa_offset FRAME_SIZE
	EACH	STORE, ARGUMENTS, 28, 31
	.cfi_rel_offset 31, ARGUMENT_ROOM + REGISTER(31)
	FIND	hook_\name, \name, $25
	jalr	$25
	nop
	move	$25, $2
	EACH	LOAD, ARGUMENTS, 28, 31
	jr	$25
	ADDI	$sp, $sp, FRAME_SIZE
END(\name)
.endm

ALL_CONTEXT_WRAPPERS
