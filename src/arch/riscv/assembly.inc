#define PROLOGUE(name)

#if __riscv_xlen == 64
#define LOAD ld
#define STORE sd
#else
#define LOAD lw
#define STORE sw
#endif

#include "arch/common/assembly.inc"

/* Moves each listed register to or from its place in a struct registers. */
.macro EACH operation, numbers:vararg
	.irp	n, \numbers
	\operation x\n, REGISTER(\n)(sp)
	.endr
.endm

#define ARGUMENTS 10, 11, 12, 13, 14, 15, 16, 17
