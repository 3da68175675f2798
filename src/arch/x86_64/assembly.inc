#include <cet.h>

#define BEGIN(name) .globl name; .type name, @function; .p2align 6; name: .cfi_startproc; _CET_ENDBR
#define BEGIN_HIDDEN(name) .hidden name; BEGIN(name)
#define END(name) .cfi_endproc; .size name, . - name

	.section .note.GNU-stack, "", @progbits
	.text
