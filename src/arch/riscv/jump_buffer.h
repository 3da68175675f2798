/* Reads glibc's jmp_buf. Safe in a signal handler. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

static inline uintptr_t jump_buffer_stack_pointer(const struct __jmp_buf_tag *buffer)
{
	return (uintptr_t)buffer->__jmpbuf->__sp;
}
