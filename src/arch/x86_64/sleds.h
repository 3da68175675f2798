/* x86-64 sleds, as the decoder and the trampolines both know them.
 *
 *            off                    on
 *   entry    jmp +9; nop            test $tag, %rax; call trampoline
 *   tail     jmp +9; nop            the same, or before a conditional jump: jmp +4; tag; call
 *   exit     ret; nop               test $tag, %eax; call trampoline; ret
 *   event    jmp over the rest      nop; step over the red zone; call trampoline; nop that names
 *                                   the registers with the arguments
 *
 * The trampoline reads the tag through its return address. No register changes and nothing is
 * pushed, so the function's unwind tables stay right at every instruction of the first three.
 * An event's own code is not used: with clang 14 it overwrites a leaf function's variables. */
#pragma once

#define X86_SLED_SIZE 11
#define X86_CALL_SIZE 5
#define X86_TAG_BEFORE_RETURN 9
#define X86_CUSTOM_SIZE 17
#define X86_TYPED_SIZE 22
#define X86_RED_ZONE 128
/* The number that port_read_vector has for the top of the x87's stack. */
#define X86_X87_TOP 8
#define X86_EVENT_RETURN 12
#define X86_EVENT_SOURCES_AFTER_RETURN 3
