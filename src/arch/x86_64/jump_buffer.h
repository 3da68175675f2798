/* Reads glibc's jmp_buf. A port may leave this file out. Safe in a signal handler. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

/* The stack pointer that longjmp will restore. glibc hides it behind the thread's pointer guard. */
static inline uintptr_t jump_buffer_stack_pointer(const struct __jmp_buf_tag *buffer)
{
	uintptr_t hidden = (uintptr_t)buffer->__jmpbuf[6], guard;
	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return (hidden >> 17 | hidden << 47) ^ guard;
}
