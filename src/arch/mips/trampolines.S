#include "arch/mips/sleds.h"
#include "assembly.inc"

#define NOT_KEPT_BY_C 2, 3, ARGUMENTS, 12, 13, 14, 15, 24, 25, 28

/* The sled has pushed its function's return address, and calls through at. An unwinder has to
 * give that function its ra back, so this frame names the sled's address in the column of at. */
BEGIN_HIDDEN(trampoline_general)
	.cfi_return_column 1
	.cfi_def_cfa_offset MIPS_SPILL_SIZE
	.cfi_register 1, 31
	.cfi_offset 31, -MIPS_SPILL_SIZE
	ADDI	$sp, $sp, -FRAME_SIZE
	.cfi_adjust_cfa_offset FRAME_SIZE
	EACH	STORE, NOT_KEPT_BY_C
	STORE	$31, ARGUMENT_ROOM + REGISTERS_RESUME($sp)
	.cfi_rel_offset 1, ARGUMENT_ROOM + REGISTERS_RESUME
	.cfi_rel_offset 28, ARGUMENT_ROOM + REGISTER(28)
	LOAD	$31, FRAME_SIZE($sp)
	EACH	STORE, 31
	ADDI	$2, $sp, FRAME_SIZE + MIPS_SPILL_SIZE
	STORE	$2, ARGUMENT_ROOM + REGISTER(TARGET_STACK_POINTER)($sp)
	FIND	port_hit, trampoline_general, $1
	jalr	$25
	ADDI	$4, $sp, ARGUMENT_ROOM
	EACH	LOAD, NOT_KEPT_BY_C, 31
	LOAD	$1, ARGUMENT_ROOM + REGISTERS_RESUME($sp)
	jr	$1
	ADDI	$sp, $sp, FRAME_SIZE + MIPS_SPILL_SIZE
END(trampoline_general)

ALL_TRAMPOLINES_ARE_GENERAL

#ifdef __mips64
#define PROBE_PADDING (MIPS64_SLED_SIZE - 32)
#else
#define PROBE_PADDING (MIPS32_SLED_SIZE - 32)
#endif

.macro RETURN
	jr	$31
	nop
.endm

.macro PROBE_SLED tag
	b	1f
	nop
	.4byte	\tag
	.fill	PROBE_PADDING, 1, 0
1:	move	$1, $4
	ADDI	$sp, $sp, -MIPS_SPILL_SIZE
	STORE	$31, 0($sp)
	jalr	$1
	nop
.endm

EMPTY_FUNCTION RETURN

/* The floating-point registers that C does not keep. Those of o32 pair up. */
.macro EACH_FLOAT operation
#ifdef __mips64
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23
#else
	.irp	n, 0,2,4,6,8,10,12,14,16,18
#endif
	\operation $f\n, ARGUMENT_ROOM + \n * 8($sp)
	.endr
.endm

#define SAVED_RETURN (ARGUMENT_ROOM + 24 * 8)
#define SAVED_GP (SAVED_RETURN + 8)
#define SAVED_STATUS (SAVED_RETURN + 16)
#define SAVED_SIZE (SAVED_RETURN + 32)

BEGIN_HIDDEN(port_call_saving_vectors)
	ADDI	$sp, $sp, -SAVED_SIZE
	.cfi_def_cfa_offset SAVED_SIZE
	STORE	$31, SAVED_RETURN($sp)
	.cfi_rel_offset 31, SAVED_RETURN
	STORE	$28, SAVED_GP($sp)
	cfc1	$2, $31
	sw	$2, SAVED_STATUS($sp)
	EACH_FLOAT sdc1
	move	$25, $4
	jalr	$25
	move	$4, $5
	EACH_FLOAT ldc1
	lw	$2, SAVED_STATUS($sp)
	ctc1	$2, $31
	LOAD	$28, SAVED_GP($sp)
	LOAD	$31, SAVED_RETURN($sp)
	jr	$31
	ADDI	$sp, $sp, SAVED_SIZE
END(port_call_saving_vectors)
