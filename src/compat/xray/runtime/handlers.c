#include "compat/xray/runtime/handlers.h"

#include "arch/port.h"
#include "compat/xray/runtime/ready.h"
#include "compat/xray/runtime/registry.h"
#include "runtime/sys/sys.h"

/* A -fxray-shared library does not load without these names. */
#pragma GCC visibility push(default)
any_handler *call_handler __asm__("_ZN6__xray19XRayPatchedFunctionE");
any_handler *argument_handler __asm__("_ZN6__xray13XRayArgLoggerE");
any_handler *custom_handler __asm__("_ZN6__xray22XRayPatchedCustomEventE");
any_handler *typed_handler __asm__("_ZN6__xray21XRayPatchedTypedEventE");
#pragma GCC visibility pop

static any_handler **const handlers[HANDLER_COUNT] = { &call_handler, &argument_handler,
						       &custom_handler, &typed_handler };
bool handlers_were_set;

struct delivery {
	const struct sled_report *report;
	enum handler handler;
	any_handler *function;
	int32_t id;
};

void handler_of_modes(int32_t id, XRayEntryType type)
{
	(void)id, (void)type;
}

static void deliver(void *argument)
{
	const struct delivery *delivery = argument;
	const uintptr_t *values = delivery->report->arguments;
	XRayEntryType type =
		(XRayEntryType)delivery->report->kind; /* the two enums have equal values */
	any_handler *function = delivery->function;
	int saved = errno;
	if (delivery->handler == HANDLER_CALL)
		((void (*)(int32_t, XRayEntryType))function)(delivery->id, type);
	else if (delivery->handler == HANDLER_ARGUMENT)
		((void (*)(int32_t, XRayEntryType, uint64_t))function)(delivery->id, type,
								       values[0]);
	else if (delivery->handler == HANDLER_CUSTOM)
		((void (*)(void *, size_t))function)((void *)values[0], values[1]);
	else
		((void (*)(size_t, const void *, size_t))function)(values[0], (void *)values[1],
								   values[2]);
	errno = saved;
}

static enum handler handler_for(enum sled_kind kind)
{
	if (kind == SLED_ENTRY_ARGUMENT && load_relaxed(&argument_handler))
		return HANDLER_ARGUMENT;
	return kind == SLED_CUSTOM  ? HANDLER_CUSTOM
	       : kind == SLED_TYPED ? HANDLER_TYPED
				    : HANDLER_CALL;
}

static bool on_sled(const struct sled_report *report)
{
	struct delivery delivery = { .report = report, .handler = handler_for(report->kind) };
	delivery.function = load_acquire(handlers[delivery.handler]);
	if (delivery.function == (any_handler *)handler_of_modes)
		return true;
	if (delivery.function && registry_identify(report, &delivery.id))
		port_call_saving_vectors(deliver, &delivery);
	return xray_only_listens;
}

/* Whether the fast path must be off. It gives a tail call the time of its callee's entry, and so
 * the modes cannot use it if only some functions are patched. */
static bool needs_every_sled(void)
{
	any_handler *function = load_acquire(&call_handler);
	if (function == (any_handler *)handler_of_modes)
		return !xray_only_listens && registry_is_partly_patched();
	return function || !xray_only_listens;
}

/* Threads may race here. Each checks again afterwards, so the last leaves the right setting. */
void handlers_update_path(void)
{
	bool every;
	do {
		every = needs_every_sled();
		xray_listen(on_sled, every);
	} while (every != needs_every_sled());
}

int handlers_set(enum handler handler, any_handler *function)
{
	if (!xray_ready())
		return 0;
	store_release(handlers[handler], function);
	store_relaxed(&handlers_were_set, true);
	handlers_update_path();
	return 1;
}

int __xray_set_handler(void (*handler)(int32_t, XRayEntryType))
{
	return handlers_set(HANDLER_CALL, (any_handler *)handler);
}

int __xray_remove_handler(void)
{
	return handlers_set(HANDLER_CALL, NULL);
}

int __xray_set_handler_arg1(void (*handler)(int32_t, XRayEntryType, uint64_t))
{
	return handlers_set(HANDLER_ARGUMENT, (any_handler *)handler);
}

int __xray_remove_handler_arg1(void)
{
	return handlers_set(HANDLER_ARGUMENT, NULL);
}

int __xray_set_customevent_handler(void (*handler)(void *, size_t))
{
	return handlers_set(HANDLER_CUSTOM, (any_handler *)handler);
}

int __xray_remove_customevent_handler(void)
{
	return handlers_set(HANDLER_CUSTOM, NULL);
}

int __xray_set_typedevent_handler(void (*handler)(size_t, const void *, size_t))
{
	return handlers_set(HANDLER_TYPED, (any_handler *)handler);
}

int __xray_remove_typedevent_handler(void)
{
	return handlers_set(HANDLER_TYPED, NULL);
}

uint16_t __xray_register_event_type(const char *name)
{
	/* Keys are inverted pointers, so that a null name differs from a free entry. */
	static uintptr_t *keys;
	if (!sys_allocate_once(&keys, UINT16_MAX * sizeof *keys))
		return UINT16_MAX;
	uintptr_t key = ~(uintptr_t)name;
	uint16_t type = 0;
	for (; type < UINT16_MAX; type++) {
		if (!load_acquire(&keys[type]))
			compare_swap(&keys[type], 0, key);
		if (load_acquire(&keys[type]) == key)
			break;
	}
	return type;
}
