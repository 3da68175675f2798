/* Each CPU's assembly.inc defines PROLOGUE(name) and then includes this. */
#include "arch/port.h"
#include "format/slot.h"
#include "target.h"

#define BEGIN(name) .globl name; .type name, %function; name: .cfi_startproc; PROLOGUE(name)
#define BEGIN_HIDDEN(name) .hidden name; .p2align 4; BEGIN(name)
#define END(name) .cfi_endproc; .size name, . - name

/* For a CPU with one trampoline, and no event sleds. */
.macro ALL_TRAMPOLINES_ARE_GENERAL
	.irp	name, fast, entry, tail, tail_computed, custom, typed
	.globl	trampoline_\name
	.hidden	trampoline_\name
	.type	trampoline_\name, %function
	.set	trampoline_\name, trampoline_general
	.endr
.endm

/* Such a CPU defines PROBE_SLED, a sled that is on and has this tag, and gives its return. */
.macro EMPTY_FUNCTION return
BEGIN_HIDDEN(port_empty_function)
	PROBE_SLED TAG_ENTRY_NUMBER
	PROBE_SLED TAG_RETURN
	\return
END(port_empty_function)
.endm

/* Wrappers of libc's context functions. Each tells the runtime, then jumps to the real one with the
 * caller's registers and stack, so that a saved context never has a frame of the runtime's. */
.macro ALL_CONTEXT_WRAPPERS
	.irp	name, makecontext, setcontext, swapcontext
	.p2align 4
	CONTEXT_WRAPPER \name
	.endr
.endm

	.section .note.GNU-stack, "", %progbits
	.text
