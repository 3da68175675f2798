#include "runtime/events/exact_tails.h"

#include "arch/returns.h"
#include "format/arena.h"
#include "runtime/patch/imports.h"
#include "runtime/patch/object.h"
#include "runtime/process.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/text.h"

bool exact_tails_on;

#ifdef TARGET_SEES_RETURNS

enum { PROBE_LIMIT = 32 };

uintptr_t return_slots[RETURN_STUB_COUNT];

/* These use their return address to identify their caller, so it must not be replaced. */
#define EACH_CALLER_SENSITIVE(DO)                                                                  \
	DO(dlopen) DO(dlmopen) DO(dlsym) DO(dlvsym) DO(dl_iterate_phdr) DO(backtrace)
#define DECLARE(name)                                                                              \
	extern const char address_of_##name[] __asm__(#name)                                       \
		__attribute__((weak, visibility("default")));
#define LIST(name) { #name, address_of_##name },

EACH_CALLER_SENSITIVE(DECLARE)

static const struct {
	const char *name, *address;
} caller_sensitive[] = { EACH_CALLER_SENSITIVE(LIST) };

static const char *obstacle(void)
{
	if (port_has_shadow_stack())
		return "the program has a shadow stack";
	return imports_has_library("libunwind.so.8") ? "libunwind could not unwind through them"
						     : NULL;
}

static bool is_caller_sensitive(const struct registers *registers, uintptr_t target,
				const uintptr_t *unbound_slot)
{
	const struct object *object = unbound_slot ? objects_find(port_sled_key(registers)) : NULL;
	const char *name = object ? imports_name_of_slot(object->bias, unbound_slot) : "";
	for (size_t i = 0; i < COUNT_OF(caller_sensitive); i++)
		if (!name || text_equal(name, caller_sensitive[i].name) ||
		    target == (uintptr_t)caller_sensitive[i].address)
			return true;
	return false;
}

/* A slot is never reused, so a stub's address stays valid however long it is on some stack. */
static uintptr_t stub_for(uintptr_t address)
{
	static uint32_t said_full;
	uint32_t home = (uint32_t)address * 0x9e3779b1 >> 16;
	for (uint32_t probe = 0; probe < PROBE_LIMIT; probe++) {
		uint32_t index = (home + probe) % RETURN_STUB_COUNT;
		if (!load_acquire(&return_slots[index]))
			compare_swap(&return_slots[index], 0, address);
		if (load_acquire(&return_slots[index]) == address)
			return (uintptr_t)return_stubs[index];
	}
	if (compare_swap(&said_full, 0, 1))
		process_warn("cannot see the end of", "some tail calls",
			     "they return to too many different places", 0);
	return address;
}

bool exact_tails_is_stub(uintptr_t address)
{
	return address - (uintptr_t)return_stubs < sizeof return_stubs;
}

uintptr_t exact_tails_watch(const struct registers *registers, uintptr_t target,
			    const uintptr_t *unbound_slot)
{
	uintptr_t address = port_return_address(registers);
	if (!address || exact_tails_is_stub(address) ||
	    is_caller_sensitive(registers, target, unbound_slot))
		return address;
	address = stub_for(address);
	port_set_return_address(registers, address);
	return address;
}

#else

static const char *obstacle(void)
{
	return "this CPU's port does not have them";
}

bool exact_tails_is_stub(uintptr_t address)
{
	(void)address;
	return false;
}

uintptr_t exact_tails_watch(const struct registers *registers, uintptr_t target,
			    const uintptr_t *unbound_slot)
{
	(void)target, (void)unbound_slot;
	return port_return_address(registers);
}

#endif

void exact_tails_start(void)
{
	static bool decided;
	if (decided || !startup_variable(EXACT_TAILS_VARIABLE))
		return;
	decided = true;
	exact_tails_on = !obstacle();
	if (!exact_tails_on)
		process_warn("turned off", "exact tails", obstacle(), 0);
}
