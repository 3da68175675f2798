#include "runtime/events/unwinds.h"

#include "runtime/events/thread.h"
#include "runtime/patch/imports.h"
#include "runtime/patch/unwind_tables.h"

static void note_unwound(uintptr_t sp)
{
	if (thread_ready())
		thread_note(NOTE_UNWOUND, &(uint64_t){ sp }, 1, NULL, 0);
}

static void *(*real_begin_catch)(void *exception);

static void *hook_begin_catch(void *exception)
{
	note_unwound((uintptr_t)__builtin_dwarf_cfa());
	return real_begin_catch(exception);
}

static int (*real_raise)(void *exception);

static int hook_raise(void *exception)
{
	note_unwound((uintptr_t)__builtin_frame_address(0));
	return real_raise(exception);
}

#if __has_include("jump_buffer.h")
#include "jump_buffer.h"
#define EACH_JUMP(DO) DO(longjmp) DO(_longjmp) DO(siglongjmp) DO(__longjmp_chk)
#else
#define EACH_JUMP(DO)
#endif

#define DEFINE_JUMP(name)                                                                          \
	static void (*real_##name)(jmp_buf buffer, int value);                                     \
	static void hook_##name(jmp_buf buffer, int value)                                         \
	{                                                                                          \
		note_unwound((uintptr_t)__builtin_frame_address(0));                               \
		note_unwound(jump_buffer_stack_pointer(buffer));                                   \
		real_##name(buffer, value);                                                        \
	}
#define LIST_JUMP(name) { #name, hook_##name, (void **)&real_##name },

EACH_JUMP(DEFINE_JUMP)

void unwinds_hook(void)
{
	static const struct import_hook hooks[] = { { "__cxa_begin_catch", hook_begin_catch,
						      (void **)&real_begin_catch },
						    EACH_JUMP(LIST_JUMP) };
	static const struct import_hook raise = { "_Unwind_RaiseException", hook_raise,
						  (void **)&real_raise };
	imports_redirect(hooks, COUNT_OF(hooks));
	if (unwind_tables_publish())
		imports_redirect(&raise, 1);
}
