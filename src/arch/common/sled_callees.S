/* The compiler's sleds name these on one CPU or another, so a program needs them in order to link.
 * They never run: a sled that is off jumps over its call, and one that is on calls a trampoline. */
#include "assembly.inc"

	.p2align 3
	.irp	name, CustomEvent, TypedEvent, FunctionEntry, FunctionExit, FunctionEntryVec, FunctionExitVec
	.weak	__xray_\name
	.protected __xray_\name
	.type	__xray_\name, %function
__xray_\name:
	.endr
	.zero	8
