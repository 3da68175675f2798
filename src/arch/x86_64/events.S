/* Event sleds name these two, so a program needs them in order to link. They never run: a sled
 * that is off jumps over its call, and one that is on calls a trampoline instead. */
#include "arch/x86_64/assembly.inc"

	.weak	__xray_CustomEvent, __xray_TypedEvent
	.protected __xray_CustomEvent, __xray_TypedEvent
	.type	__xray_CustomEvent, @function
	.type	__xray_TypedEvent, @function
__xray_CustomEvent:
__xray_TypedEvent:
	ret
