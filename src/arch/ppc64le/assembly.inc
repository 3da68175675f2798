#define PROLOGUE(name)

	.abiversion 2

#include "arch/common/assembly.inc"

/* What the ABI wants at the bottom of each frame. */
#define LINKAGE TARGET_LINKAGE_SIZE
#define LINKAGE_RETURN 16
#define FRAME_SIZE (LINKAGE + REGISTERS_SIZE)

/* Moves each listed register to or from its place in a struct registers. */
.macro EACH operation, numbers:vararg
	.irp	n, \numbers
	\operation \n, LINKAGE + REGISTER(\n)(1)
	.endr
.endm

#define ARGUMENTS 3, 4, 5, 6, 7, 8, 9, 10

/* Points r2 at the runtime's TOC, and changes the link register. */
.macro SET_TOC
	bcl	20, 31, 9f
9:	mflr	2
	addis	2, 2, .TOC. - 9b@ha
	addi	2, 2, .TOC. - 9b@l
.endm
