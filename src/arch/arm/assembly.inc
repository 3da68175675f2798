#define PROLOGUE(name)

	.syntax	unified
	.arm
	.cfi_sections .debug_frame

#include "arch/common/assembly.inc"
