/* Hooks the function that the dynamic loader calls for debuggers to break on. */
#include "arch/port.h"
#include "runtime/patch/island.h"
#include "runtime/patch/patch.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

enum { EXECUTABLE = PROT_READ | PROT_EXEC, HOOK_SIZE_LIMIT = 16 };

/* The loader's headers, as they lie in memory. */
static struct image loader_image(void)
{
	const uint8_t *base = (const uint8_t *)startup_auxiliary(AT_BASE);
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)base;
	return (struct image){ .bytes = base,
			       .header = header,
			       .segments = base ? (const void *)(base + header->e_phoff) : NULL };
}

#ifdef TARGET_HOOKS_CALLERS

/* Calls reach only a short way, so the jump goes in the unused end of the loader's last page. */
long patch_hook(uintptr_t function, void (*hook)(void))
{
	struct image loader = loader_image();
	for (size_t i = 0; loader.bytes && i < loader.header->e_phnum; i++) {
		const ElfW(Phdr) *segment = &loader.segments[i];
		uintptr_t text = (uintptr_t)loader.bytes + segment->p_vaddr;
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
	struct image loader = loader_image();
	int guard = loader.bytes ? image_code_guard(&loader, (uintptr_t)loader.bytes) : 0;
	return sys_protect((uintptr_t)start, patch.size, EXECUTABLE | guard);
}

#endif
