#include "compat/xray/runtime/start.h"

#include <stdlib.h>

#include "arch/port.h"
#include "compat/xray/runtime/handlers.h"
#include "compat/xray/runtime/lock.h"
#include "compat/xray/runtime/modes.h"
#include "compat/xray/runtime/registry.h"
#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"
#include "runtime/events/process.h"
#include "runtime/patch/loader.h"
#include "runtime/sys/clock.h"

enum readiness { NOT_STARTED, WITHOUT_SLEDS, READY };

static uint32_t readiness;
static bool is_guest;
static __typeof__(fluoro_listen_v1) *listen = fluoro_listen_v1;

static enum readiness start(void)
{
	__typeof__(listen) preloaded =
		(__typeof__(listen))loader_preloaded_symbol("fluoro_listen_v1");
	if (preloaded && preloaded(NULL, false))
		listen = preloaded;
	is_guest = listen(NULL, false);
	port_start();
	if (!is_guest) {
		clock_start();
		clock_uses_counter = clock_counter_is_reliable();
	}
	if (registry_add(NULL) < 0) {
		say_progress("XRay instrumentation map missing. Not initializing XRay.");
		return WITHOUT_SLEDS;
	}
	handlers_reconsider();
	return READY;
}

bool xray_ready(void)
{
	static struct lock lock;
	if (unlikely(load_acquire(&readiness) == NOT_STARTED)) {
		struct signal_mask saved;
		signals_block(&saved);
		lock_take(&lock);
		if (readiness == NOT_STARTED)
			store_release(&readiness, start());
		lock_release(&lock);
		signals_restore(&saved);
	}
	return readiness == READY;
}

void __xray_init(void)
{
	xray_ready();
}

bool xray_is_guest(void)
{
	return is_guest;
}

void xray_listen(sled_listener *listener, bool to_every_sled)
{
	listen(listener, to_every_sled);
}

static void at_exit(int status, void *unused)
{
	(void)status, (void)unused;
	if (load_acquire(&readiness) != READY)
		return;
	modes_finish();
	if (settings.patch_premain && !*settings.mode && !handlers_were_ever_set() && !is_guest)
		say("nothing was recorded: XRAY_OPTIONS has patch_premain but no xray_mode");
}

void xray_start_with_program(void)
{
	/* Registered first, it runs last: after the calls that destructors make. */
	on_exit(at_exit, NULL);
	if (!settings_read() || !xray_ready())
		return;
	if (*settings.mode)
		modes_start(settings.mode);
	if (settings.patch_premain)
		__xray_patch();
}
