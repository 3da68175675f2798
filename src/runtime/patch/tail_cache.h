/* What is known about the targets of tail calls. events/tails.c fills the cache, and patching
 * corrects it as sleds go on and off. Safe in a signal handler. */
#pragma once

#include "arch/port.h"

/* Direct tail calls that were seen to end in untraced code; the trampolines read this. */
extern uintptr_t known_tails_out[KNOWN_TAILS_MASK + 1];

/* Makes a function whose sleds are about to go off count as untraced, until the next clear. */
void tail_cache_avoid(uintptr_t function);
bool tail_cache_avoids(uintptr_t function);
/* Call this when an object is unloaded, or sleds have been switched. */
void tail_cache_clear(void);
