#include "compat/xray/runtime/ready.h"

#include "arch/port.h"
#include "compat/xray/runtime/handlers.h"
#include "compat/xray/runtime/lock.h"
#include "compat/xray/runtime/registry.h"
#include "compat/xray/runtime/say.h"
#include "runtime/patch/loader.h"
#include "runtime/sys/clock.h"

enum readiness { NOT_STARTED, WITHOUT_SLEDS, READY };

static uint32_t readiness;
bool xray_only_listens;
__typeof__(fluoro_listen_v1) *xray_listen = fluoro_listen_v1;

static enum readiness start(void)
{
	__typeof__(xray_listen) preloaded =
		(__typeof__(xray_listen))loader_preloaded_symbol("fluoro_listen_v1");
	if (preloaded && preloaded(NULL, false))
		xray_listen = preloaded;
	xray_only_listens = xray_listen(NULL, false);
	port_start();
	if (!xray_only_listens) {
		clock_start();
		clock_uses_counter = clock_counter_is_reliable();
	}
	if (registry_add(NULL) < 0) {
		say_progress("XRay instrumentation map missing. Not initializing XRay.");
		return WITHOUT_SLEDS;
	}
	handlers_update_path();
	return READY;
}

bool xray_ready(void)
{
	static struct lock lock;
	if (unlikely(load_acquire(&readiness) == NOT_STARTED)) {
		BLOCK_SIGNALS_IN_SCOPE();
		LOCK_IN_SCOPE(&lock);
		if (readiness == NOT_STARTED)
			store_release(&readiness, start());
	}
	return readiness == READY;
}

void __xray_init(void)
{
	xray_ready();
}

bool xray_has_started(void)
{
	return load_acquire(&readiness) == READY;
}
