#include "runtime/events/contexts.h"

#include "arch/port.h"
#include "runtime/events/thread.h"
#include "runtime/patch/imports.h"
#include "runtime/preload/libc.h"

static void *real_makecontext, *real_setcontext, *real_swapcontext;

void contexts_start(void)
{
	real_makecontext = libc_next("makecontext");
	real_setcontext = libc_next("setcontext");
	real_swapcontext = libc_next("swapcontext");
}

void contexts_hook(void)
{
	/* The library is linked so that these names are its own wrappers. */
	static const struct import_hook hooks[] = {
		{ "makecontext", makecontext, &real_makecontext },
		{ "setcontext", setcontext, &real_setcontext },
		{ "swapcontext", swapcontext, &real_swapcontext },
	};
	imports_redirect(hooks, COUNT_OF(hooks));
}

void *hook_makecontext(const ucontext_t *context)
{
	if (!real_makecontext)
		contexts_start();
	thread_note_stack(NOTE_STACK, &context->uc_stack);
	return real_makecontext;
}

static void note_switch(const ucontext_t *target)
{
	if (!real_setcontext)
		contexts_start();
	if (process.in_trace && thread_ready())
		thread_note(NOTE_SWITCH, &(uint64_t){ port_context_stack_pointer(target) }, 1, NULL,
			    0);
}

void *hook_setcontext(const ucontext_t *target)
{
	note_switch(target);
	return real_setcontext;
}

void *hook_swapcontext(const ucontext_t *saved, const ucontext_t *target)
{
	(void)saved;
	note_switch(target);
	return real_swapcontext;
}
