/* Asks the kernel how a process ended that is another's child. Since Linux 6.15, a pidfd that was
 * opened while the process lived gives its status once its parent has waited for it. */
#pragma once

#include <stdbool.h>

#include "base/map.h"

/* All zeros is empty. */
struct exit_watch {
	struct map descriptors; /* pid to its pidfd + 1 */
};

/* Does nothing if the process is gone, or too many are watched. */
void exit_watch_add(struct exit_watch *watch, uint32_t pid);
/* Stops watching it. Returns whether its status, as from waitpid, is known. */
bool exit_watch_take(struct exit_watch *watch, uint32_t pid, int *status);
void exit_watch_free(struct exit_watch *watch);
