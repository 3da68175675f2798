/* Reads glibc's jmp_buf. Safe in a signal handler. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

/* glibc hides the stack pointer behind a private guard, which a buffer filled here gives away. */
static inline uintptr_t jump_buffer_stack_pointer(const struct __jmp_buf_tag *buffer)
{
	enum { STACK_POINTER = 13 };
	jmp_buf here;
	uintptr_t sp;
	(void)_setjmp(here);
	__asm__ volatile("mov %0, sp" : "=r"(sp));
	return buffer->__jmpbuf[STACK_POINTER] ^ here->__jmpbuf[STACK_POINTER] ^ sp;
}
