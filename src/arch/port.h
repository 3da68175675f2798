/* The interface between the runtime and the CPU that it is built for. A port's trampolines.S has
 * the code that patched sleds call, and its port.c reads the registers that those save. Its
 * target.h has the constants and the inline functions. All of it is safe in a signal handler.
 * Assembly includes this file too. */
#pragma once

/* Offsets in struct thread. */
#define THREAD_CURSOR 0
#define THREAD_EPOCH __SIZEOF_POINTER__
#define THREAD_WATCH_SP (THREAD_EPOCH + 8)
#define THREAD_WATCH_RETURN (THREAD_WATCH_SP + __SIZEOF_POINTER__)
#define THREAD_WATCH_SLOT (THREAD_WATCH_RETURN + __SIZEOF_POINTER__)
#define THREAD_OWNER (THREAD_WATCH_SLOT + __SIZEOF_POINTER__)
#define THREAD_AWAITED_SP (THREAD_OWNER + __SIZEOF_POINTER__)

/* Set in a thread's epoch after a tail call whose return will not be seen. */
#define EPOCH_WATCHING 0x10
/* Set while a result is awaited, as runtime/events/capture.h describes. */
#define EPOCH_AWAITING 0x40

#ifndef __ASSEMBLER__

#include <ucontext.h>

#include "target.h"

/* Records an exit or return by itself, or else goes on to trampoline_general. */
void trampoline_fast(void);
/* The same for an entry. One whose return address is a return stub goes to the general path. */
void trampoline_entry(void);
/* The same for a tail call to a traced function, whose entry follows at once: no clock is read. */
void trampoline_tail(void);
/* For a tail call that is always taken: a cheaper trampoline_general, which calls sled_hit_tail. */
void trampoline_tail_computed(void);
/* With TARGET_RECORDS_SITES: trampoline_entry, which records its call site first. */
void trampoline_site(void);
/* With TARGET_POLLS_GENERATION: trampoline_entry, after checking the patch generation. */
void trampoline_polling(void);
/* With TARGET_CAPTURES_REGISTERS, for an entry and an exit whose values are all integers in
 * registers. They make the fast trampolines' checks, and call the sled_hit of the same name. */
void trampoline_arguments(void);
void trampoline_result(void);
/* With TARGET_HAS_COARSE_PATH: trampoline_fast, trampoline_entry and trampoline_polling, by the
 * coarse clock. */
void trampoline_coarse_exit(void);
void trampoline_coarse_entry(void);
void trampoline_coarse_polling(void);
/* These save the registers and call sled_hit, sled_hit_custom and sled_hit_typed. */
void trampoline_general(void);
void trampoline_custom(void);
void trampoline_typed(void);

void sled_hit(const struct registers *registers);
void sled_hit_tail(const struct registers *registers);
/* Only the scratch registers are valid. False if trampoline_general must do it after all. */
bool sled_hit_arguments(const struct registers *registers, uint32_t tag, uintptr_t sp);
bool sled_hit_result(const struct registers *registers, uint32_t tag, uintptr_t sp);
void sled_hit_custom(const struct registers *registers);
void sled_hit_typed(const struct registers *registers);
/* Called by the wrappers of libc's context functions. Each returns the real function. */
void *hook_makecontext(const ucontext_t *context);
void *hook_setcontext(const ucontext_t *target);
void *hook_swapcontext(const ucontext_t *saved, const ucontext_t *target);

enum { PORT_JUMP_SIZE = 80 };

void port_start(void);
/* Makes that many calls to an empty traced function. */
void port_probe(unsigned calls, bool coarse);
/* That function, unless the port has TARGET_HAS_FAST_PATH. It is given trampoline_general. */
void port_empty_function(void (*trampoline)(void));
/* Calls code that may use vector registers, which the trampolines do not save. */
void port_call_saving_vectors(void (*function)(void *), void *argument);

uint32_t port_tag(const struct registers *registers);
/* An address inside the sled or at its end, the same at each hit. */
uintptr_t port_sled_key(const struct registers *registers);
/* The stack pointer, adjusted to be the same at a call's entry and at its end. */
uintptr_t port_stack_pointer(const struct registers *registers);
uintptr_t port_first_argument(const struct registers *registers);
/* Reads half of a register that floating-point values are passed in, numbered as the CPU's
 * convention.c has it. The runtime leaves those alone, so they still hold the program's values. */
bool port_read_vector(unsigned number, bool high, uint64_t *out);
void port_event_arguments(const struct registers *registers, enum sled_kind kind, uintptr_t out[3]);
/* Where the tail call after this sled goes: JUMP_NONE if its condition is false. */
struct jump port_tail_jump(const struct registers *registers);

uintptr_t port_return_address(const struct registers *registers);
/* Whether the call that was entered at `sp` has provably returned. The stack must be readable from
 * the sled's place to there. */
bool port_call_is_over(const struct registers *registers, uintptr_t sp, uintptr_t return_address);
/* Decodes the direct call, if there is one, that ends PORT_CALL_SIZE bytes into `code`. */
struct jump port_call_before(struct code code);
enum { PORT_CALL_SIZE = 8 };

uintptr_t port_context_stack_pointer(const ucontext_t *context);
/* Writes up to PORT_JUMP_SIZE bytes that go on to a trampoline or a hook, wherever it is. */
void port_write_jump(uint8_t *to, void (*target)(void));
/* Makes the CPU see instructions that were just written. */
void port_flush_code(const uint8_t *start, size_t size);
/* Plans a jump, within TARGET_HOOK_REACH, out of a function that only returns. False if there is
 * no room for one. */
bool port_plan_hook(struct code function, uintptr_t target, struct patch *out);
/* With TARGET_HOOKS_CALLERS, where that function is too small: sends each call to it that is in
 * `text` to `target` instead. False if there is none, or one cannot reach. */
bool port_redirect_calls(uint8_t *text, size_t size, uintptr_t function, uintptr_t target);

#endif
