#include "runtime/patch/imports.h"

#include <linux/futex.h>

#include "runtime/sys/dynamic.h"
#include "runtime/sys/sys.h"

/* The bits of st_other that tell the loader how far into a function its own library may enter. */
#ifndef TARGET_SYMBOL_ENTRY_BITS
#define TARGET_SYMBOL_ENTRY_BITS 0
#endif

/* Has the kernel add 0 to the word, which no other thread can notice. */
static bool is_writable(const void *word)
{
	return !sys_failed(sys(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
			       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)));
}

/* Older linkers put the symbols in the same segment as the code. */
static int read_only_protection(uintptr_t bias, uintptr_t address)
{
	struct image image = dynamic_headers(bias);
	for (const ElfW(Phdr) *at = image.segments; at < image.segments + image.segment_count; at++)
		if (at->p_type == PT_LOAD && address - bias - at->p_vaddr < at->p_memsz)
			return at->p_flags & PF_X
				       ? PROT_READ | PROT_EXEC | image_code_guard(&image, bias)
				       : PROT_READ;
	return PROT_NONE;
}

static bool overwrite(uintptr_t bias, void *word, uintptr_t value)
{
	uintptr_t address = (uintptr_t)word;
	bool writable = is_writable(word);
	int protection = writable ? 0 : read_only_protection(bias, address);
	if (!writable &&
	    (!protection || sys_protect(address, sizeof value, protection | PROT_WRITE)))
		return false;
	store_release((uintptr_t *)word, value);
	if (!writable)
		sys_protect(address, sizeof value, protection);
	return true;
}

/* A hook is in another object, so it must be entered at its start. */
static bool forget_local_entry(uintptr_t bias, ElfW(Sym) * symbol)
{
	if (!(symbol->st_other & TARGET_SYMBOL_ENTRY_BITS))
		return true;
	uintptr_t *word = (uintptr_t *)((uintptr_t)&symbol->st_other & -sizeof *word),
		  value = *word;
	((uint8_t *)&value)[&symbol->st_other - (uint8_t *)word] &=
		(uint8_t)~TARGET_SYMBOL_ENTRY_BITS;
	return overwrite(bias, word, value);
}

/* Returns a bit for each hook whose function exists and is not hooked. */
static uint32_t redirect_symbols(const struct import_hook *hooks, size_t count, bool *changed)
{
	uint32_t seen = 0, failed = 0;
	for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next) {
		struct dynamic dynamic = dynamic_of(link);
		for (size_t i = 0; i < count; i++) {
			ElfW(Sym) *symbol =
				seen >> i & 1 ? NULL : dynamic_function(&dynamic, hooks[i].name);
			uintptr_t wanted = (uintptr_t)hooks[i].hook - dynamic.bias;
			seen |= (uint32_t)(symbol != NULL) << i;
			if (!symbol || symbol->st_value == wanted)
				continue;
			/* A symbol that leads out of its object has another tracer's hook. */
			bool own = symbol->st_value < dynamic.end - dynamic.bias;
			if (own)
				*hooks[i].real = (void *)(dynamic.bias + symbol->st_value);
			if (own && forget_local_entry(dynamic.bias, symbol) &&
			    overwrite(dynamic.bias, &symbol->st_value, wanted))
				*changed = true;
			else
				failed |= 1U << i;
		}
	}
	return failed;
}

static bool redirect_slots(struct relocation_walk walk, const struct import_hook *hooks,
			   size_t count)
{
	bool done = true;
	while (relocation_walk_next(&walk))
		for (const struct import_hook *hook = hooks; hook < hooks + count; hook++)
			if (*hook->real && text_equal(walk.name, hook->name) &&
			    (uintptr_t)walk.slot % sizeof *walk.slot == 0 &&
			    *walk.slot == *hook->real)
				done &= overwrite(walk.dynamic->bias, walk.slot,
						  (uintptr_t)hook->hook);
	return done;
}

bool imports_redirect(const struct import_hook *hooks, size_t count)
{
	bool changed = false, done = !redirect_symbols(hooks, count, &changed);
	for (const struct link_map *link = _r_debug.r_map; changed && link; link = link->l_next) {
		struct dynamic dynamic = dynamic_of(link);
		done &= redirect_slots(
			(struct relocation_walk){ .dynamic = &dynamic, .tag = DT_JMPREL }, hooks,
			count);
		done &= redirect_slots(
			(struct relocation_walk){ .dynamic = &dynamic, .tag = DT_RELA }, hooks,
			count);
	}
	return done;
}

const char *imports_name_of_slot(uintptr_t bias, const void *slot)
{
	struct dynamic dynamic = dynamic_at(bias);
	for (struct relocation_walk walk = { .dynamic = &dynamic, .tag = DT_JMPREL };
	     relocation_walk_next(&walk);)
		if (walk.slot == slot)
			return walk.name;
	return NULL;
}
