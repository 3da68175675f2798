/* x86-64 sleds, as the decoder and the trampolines both know them.
 *
 *            off                    on
 *   entry    jmp +9; nop            test $tag, %rax; call trampoline
 *   tail     jmp +9; nop            the same, or before a conditional jump: jmp +4; tag; call
 *   exit     ret; nop               test $tag, %eax; call trampoline; ret
 *   event    jmp over the rest      nop; ...; call trampoline; ...
 *
 * The trampoline reads the tag through its return address. No register changes and nothing is
 * pushed, so the function's unwind tables stay right at every instruction of the sled. */
#pragma once

#define X86_SLED_SIZE 11
#define X86_CALL_SIZE 5
#define X86_TAG_BEFORE_RETURN 9
#define X86_CUSTOM_SIZE 17
#define X86_TYPED_SIZE 22
