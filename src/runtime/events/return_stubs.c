#include "runtime/events/return_stubs.h"

#include "arch/returns.h"
#include "format/arena.h"
#include "runtime/events/backtraces.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/patch/unwind_tables.h"
#include "runtime/process.h"
#include "runtime/sys/dynamic.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"
#include "runtime/sys/text.h"

bool return_stubs_on;

#ifdef TARGET_SEES_RETURNS

enum { PROBE_LIMIT = 256, SEARCHED_CODE_SIZE = 512, RANGE_LIMIT = 2048 };

uintptr_t return_slots[RETURN_STUB_COUNT];

/* Where the loaded objects' code is. A sled reads this while it is rewritten, at worst missing one.
 */
static struct {
	uintptr_t start, end;
} ranges[RANGE_LIMIT];
static uint32_t range_count;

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

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak, visibility("default")));

static const char *obstacle(void)
{
	if (port_has_shadow_stack())
		return "the program has a shadow stack";
	if (dynamic_has_library("libunwind.so.8"))
		return "libunwind could not unwind through them";
	if (__sanitizer_print_stack_trace || dynamic_find_function("__sanitizer_print_stack_trace"))
		return "they would change a sanitizer's stack traces";
	if (dynamic_find_function("_ZN2v87Isolate10GetCurrentEv"))
		return "V8 reads the return addresses on its stacks";
	return unwind_tables_publish() ? NULL : "exceptions could not unwind through them";
}

/* What the loader will bind an import to, or 0 if its list cannot be read just now. */
static uintptr_t predict_binding(const char *import)
{
	BLOCK_SIGNALS_IN_SCOPE();
	if (!import || !generation_try_lock())
		return 0;
	uintptr_t target = dynamic_find_function(import);
	generation_release();
	return target;
}

bool return_stubs_suit(uintptr_t target, const char *import)
{
	for (size_t i = 0; i < COUNT_OF(caller_sensitive); i++)
		if ((import && text_equal(import, caller_sensitive[i].name)) ||
		    (target && target == (uintptr_t)caller_sensitive[i].address))
			return false;
	/* These keep their return address only to go there again, which a stub can do too. */
	if (import && (text_find(import, "setjmp") || text_equal(import, "getcontext")))
		return return_stubs_on;
	if (return_stubs_on && !target)
		target = predict_binding(import);
	if (!return_stubs_on || !target)
		return return_stubs_on;
	size_t size = SEARCHED_CODE_SIZE;
	if (!sys_readable(target, size))
		size = SMALLEST_PAGE - target % SMALLEST_PAGE;
	return sys_readable(target, size) &&
	       !port_reads_return_address((struct code){ (const uint8_t *)target, size, target });
}

uintptr_t return_stubs_resolve(uintptr_t address)
{
	uintptr_t offset = address - (uintptr_t)return_stubs;
	return offset < sizeof return_stubs ? return_slots[offset / RETURN_STUB_SIZE] : 0;
}

static uint32_t stub_index(uintptr_t address, uint32_t probe)
{
	uint32_t index = (((uint32_t)address * ADDRESS_HASH >> 16) + probe) % RETURN_STUB_COUNT;
	return index - (index % RETURN_STUB_GROUP == RETURN_STUB_GROUP - 1);
}

/* The runtime of code that is generated as the program runs finds its frames by their addresses. */
static bool is_in_loaded_object(uintptr_t address)
{
	for (uint32_t i = 0; i < load_acquire(&range_count); i++)
		if (address >= load_relaxed(&ranges[i].start) &&
		    address < load_relaxed(&ranges[i].end))
			return true;
	return objects_find(address);
}

static void list_ranges(void)
{
	uint32_t count = 0;
	for (const struct link_map *link = _r_debug.r_map; link && count < RANGE_LIMIT;
	     link = link->l_next) {
		store_relaxed(&ranges[count].start, link->l_addr);
		store_relaxed(&ranges[count++].end, (uintptr_t)link->l_ld);
	}
	store_release(&range_count, count);
}

/* A slot is never reused, so a stub's address stays valid however long it is on some stack. */
static __attribute__((noinline)) bool claim_stub(uintptr_t address, uint32_t *index)
{
	static uint32_t said_full;
	for (uint32_t probe = 0; probe < PROBE_LIMIT; probe++) {
		*index = stub_index(address, probe);
		if (!load_acquire(&return_slots[*index])) {
			if (!is_in_loaded_object(address))
				return false;
			compare_swap(&return_slots[*index], 0, address);
		}
		if (load_acquire(&return_slots[*index]) == address)
			return true;
	}
	if (compare_swap(&said_full, 0, 1))
		process_warn("cannot see the end of", "some tail calls",
			     "they return to too many different places", 0);
	return false;
}

bool return_stubs_insert(const struct registers *registers)
{
	uintptr_t address = port_return_address(registers);
	uint32_t index = stub_index(address, 0);
	if (!address || return_stubs_resolve(address))
		return address;
	if (unlikely(load_acquire(&return_slots[index]) != address) && !claim_stub(address, &index))
		return false;
	port_set_return_address(registers, (uintptr_t)return_stubs[index]);
	return true;
}

bool return_stubs_remove(const struct registers *registers)
{
	uintptr_t address = return_stubs_resolve(port_return_address(registers));
	if (address)
		port_set_return_address(registers, address);
	return address;
}

void return_stubs_review(void)
{
	static uint32_t warned_in;
	const char *setting = startup_variable(EXACT_TAILS_VARIABLE);
	bool wanted = !setting || !text_equal(setting, "0");
	const char *reason = wanted ? obstacle() : NULL;
	if (wanted && !reason) {
		list_ranges();
		backtraces_hook();
	}
	return_stubs_on = wanted && !reason;
	tail_cache_clear_targets();
	if (reason && warned_in != process.number)
		process_warn("turned off", "exact tails", reason, 0);
	warned_in = reason ? process.number : 0;
}

#else

void return_stubs_review(void)
{
}

bool return_stubs_suit(uintptr_t target, const char *import)
{
	(void)target, (void)import;
	return false;
}

bool return_stubs_insert(const struct registers *registers)
{
	(void)registers;
	return false;
}

bool return_stubs_remove(const struct registers *registers)
{
	(void)registers;
	return false;
}

uintptr_t return_stubs_resolve(uintptr_t address)
{
	(void)address;
	return 0;
}

#endif
