#include "compat/xray/runtime/start.h"

#include <stdlib.h>

#include "compat/xray/runtime/modes/modes.h"
#include "compat/xray/runtime/ready.h"
#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"

static void at_exit(int status, void *unused)
{
	(void)status, (void)unused;
	if (!xray_has_started())
		return;
	modes_finish();
	if (settings.patch_premain && !*settings.mode && !load_relaxed(&handlers_were_set) &&
	    !xray_only_listens)
		say("nothing was recorded: XRAY_OPTIONS has patch_premain but no xray_mode");
}

void xray_start_with_program(void)
{
	/* This is registered first so that it runs last, after the calls that destructors make. */
	on_exit(at_exit, NULL);
	if (!settings_read() || !xray_ready())
		return;
	if (*settings.mode)
		modes_start(settings.mode);
	if (settings.patch_premain)
		__xray_patch();
}
