#define PROLOGUE(name)

#ifdef __mips64
#define LOAD ld
#define STORE sd
#define ADD daddu
#define ADDI daddiu
#define ARGUMENT_ROOM 0
#else
#define LOAD lw
#define STORE sw
#define ADD addu
#define ADDI addiu
#define ARGUMENT_ROOM 16 /* stack that a caller must leave for its callee */
#endif

#include "arch/common/assembly.inc"

	.set	noreorder
	.set	noat

#define FRAME_SIZE (ARGUMENT_ROOM + REGISTERS_SIZE)

/* Moves each listed register to or from its place in a struct registers. */
.macro EACH operation, numbers:vararg
	.irp	n, \numbers
	\operation $\n, ARGUMENT_ROOM + REGISTER(\n)($sp)
	.endr
.endm

#define ARGUMENTS 4, 5, 6, 7, 8, 9, 10, 11

/* Puts a C function's address in t9, given that `register` holds that of `self`. Changes gp. */
.macro FIND function, self, register
#ifdef __mips64
	lui	$28, %hi(%neg(%gp_rel(\self)))
	ADDI	$28, $28, %lo(%neg(%gp_rel(\self)))
	ADD	$28, $28, \register
	LOAD	$25, %got_disp(\function)($28)
#else
9:	lui	$28, %hi(_gp_disp)
	ADDI	$28, $28, %lo(_gp_disp)
	ADD	$28, $28, \register
	ADDI	$28, $28, 9b - \self
	LOAD	$25, %call16(\function)($28)
#endif
.endm
