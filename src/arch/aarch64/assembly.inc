#define BTI_C hint #34
#define SIGN_RETURN hint #25; .cfi_negate_ra_state
#define CHECK_RETURN hint #29; .cfi_negate_ra_state
#define PROLOGUE(name) BTI_C

/* Says that this code works with BTI and pointer authentication. */
	.section .note.gnu.property, "a"
	.p2align 3
	.word	4, 16, 5
	.asciz	"GNU"
	.word	0xc0000000, 4, 3, 0

#include "arch/common/assembly.inc"
