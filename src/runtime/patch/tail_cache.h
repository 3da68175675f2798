/* What is known about the targets of tail calls. events/tails.c fills the cache, and patching
 * corrects it as sleds go on and off. Safe in a signal handler. */
#pragma once

#include "arch/returns.h"

enum tail_target {
	TARGET_TRACED,
	TARGET_WATCHABLE, /* untraced, and its return address may be replaced */
	TARGET_UNWATCHABLE,
	TARGET_SEEN_ONCE, /* when the loader may not have bound it yet */
	TARGET_UNKNOWN
};

enum { TAIL_CACHE_SIZE = 1 << TAIL_CACHE_BITS, TAIL_CACHE_WAYS = 4 };

/* One word for each answer, so that no thread can read half an entry. The x86-64
 * trampoline reads the first two. */
extern uintptr_t tail_cache[TAIL_CACHE_SIZE][TARGET_UNKNOWN];

enum tail_target tail_cache_find(uintptr_t target);

/* Read this before working out an answer, which is kept only if nothing has changed since. */
uint32_t tail_cache_version(void);
void tail_cache_add(uintptr_t target, enum tail_target answer, uint32_t version);

/* Makes a function whose sleds are about to go off count as untraced, until the next clear. */
void tail_cache_avoid(uintptr_t function);
bool tail_cache_avoids(uintptr_t function);
void tail_cache_clear_targets(void);
/* Call this when an object is loaded or unloaded, or sleds have been switched. */
void tail_cache_clear(void);
