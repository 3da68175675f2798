#include "runtime/events/backtraces.h"

#include "runtime/events/return_stubs.h"
#include "runtime/patch/imports.h"
#include "runtime/sys/dynamic.h"
#include "runtime/sys/libc.h"

typedef int frame_visitor(void *context, void *data);

static int (*real_backtrace)(frame_visitor *visit, void *data);
static uintptr_t (*get_address)(void *context);
static void (*set_address)(void *context, uintptr_t address);
static uintptr_t libc_start, libc_end;

struct walk {
	frame_visitor *visit;
	void *data;
	bool past_hook, past_stub;
};

static int visit_frame(void *context, void *data)
{
	struct walk *walk = data;
	uintptr_t address = get_address(context);
	bool hidden = !walk->past_hook, past_stub = walk->past_stub;
	walk->past_hook = true;
	walk->past_stub = return_stubs_resolve(address);
	if (hidden || walk->past_stub)
		return 0;
	/* A stub's caller has an address inside its call, and a flag that says so. glibc ignores
	 * the flag, so it is shown the return address. */
	if (!past_stub || (uintptr_t)walk->visit - libc_start >= libc_end - libc_start)
		return walk->visit(context, walk->data);
	set_address(context, address + 1);
	int result = walk->visit(context, walk->data);
	set_address(context, address);
	return result;
}

static int hook_backtrace(frame_visitor *visit, void *data)
{
	return real_backtrace(visit_frame, &(struct walk){ .visit = visit, .data = data });
}

void backtraces_hook(void)
{
	static const struct import_hook hook = { "_Unwind_Backtrace", hook_backtrace,
						 (void **)&real_backtrace };
	for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next) {
		struct dynamic dynamic = dynamic_of(link);
		if (dynamic_function(&dynamic, "gnu_get_libc_version"))
			libc_start = dynamic.bias, libc_end = dynamic.end;
	}
	get_address = (__typeof__(get_address))dynamic_find_function("_Unwind_GetIP");
	set_address = (__typeof__(set_address))dynamic_find_function("_Unwind_SetIP");
	if (get_address && set_address)
		imports_redirect(&hook, 1);
}
