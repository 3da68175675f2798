/* Hooks the empty function that the dynamic loader calls for debuggers to break on. Usually a jump
 * is written over it. Where it is too small for one, its callers are redirected instead. */
#include "arch/port.h"
#include "runtime/patch/island.h"
#include "runtime/patch/patch.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

enum { EXECUTABLE = PROT_READ | PROT_EXEC, HOOK_SIZE_LIMIT = 32 };

#ifdef TARGET_HOOKS_CALLERS

/* Calls reach only a short way, so the jump goes in the unused end of the loader's last page. */
long patch_hook(uintptr_t function, void (*hook)(void))
{
	uintptr_t base = startup_auxiliary(AT_BASE);
	struct image loader = image_in_memory(base);
	for (size_t i = 0; base && i < loader.segment_count; i++) {
		const ElfW(Phdr) *segment = &loader.segments[i];
		uintptr_t text = base + segment->p_vaddr;
		if (segment->p_type != PT_LOAD || function - text >= segment->p_memsz)
			continue;
		uintptr_t end = (uintptr_t)align_up(text + segment->p_memsz, sys_page_size);
		uintptr_t jump = end - PORT_JUMP_SIZE;
		if (jump < text + segment->p_memsz)
			return -ENOSPC;
		long error = sys_protect(text, end - text, EXECUTABLE | PROT_WRITE);
		if (error)
			return error;
		port_write_jump((uint8_t *)jump, hook);
		bool done = port_redirect_calls((uint8_t *)text, segment->p_memsz, function, jump);
		port_flush_code((const uint8_t *)text, end - text);
		error = sys_protect(text, end - text, EXECUTABLE);
		return done ? error : -EBUSY;
	}
	return -ENOENT;
}

#else

long patch_hook(uintptr_t function, void (*hook)(void))
{
	/* A function pointer's lowest bit may name an instruction set. */
	uint8_t *start = (uint8_t *)(function & ~(uintptr_t)1), *island;
	struct patch patch;
	long error =
		island_build((struct island_site){ function, HOOK_SIZE_LIMIT, TARGET_HOOK_REACH },
			     &hook, 1, &island);
	if (error)
		return error;
	if (!port_plan_hook((struct code){ start, HOOK_SIZE_LIMIT, function }, (uintptr_t)island,
			    &patch))
		error = -EBUSY;
	else
		error = sys_protect((uintptr_t)start, patch.size, EXECUTABLE | PROT_WRITE);
	if (error) {
		island_free(island);
		return error;
	}
	memcpy(start, patch.on, patch.size);
	port_flush_code(start, patch.size);
	uintptr_t base = startup_auxiliary(AT_BASE);
	struct image loader = image_in_memory(base);
	int guard = base ? image_code_guard(&loader, base) : 0;
	return sys_protect((uintptr_t)start, patch.size, EXECUTABLE | guard);
}

#endif
