/* Exact ends: a tail call into untraced code gets the address of a stub for its return address, and
 * the stub records the return. arch/returns.h describes the stubs. The program must never notice,
 * so this also decides where a stub could harm. All but return_stubs_review is safe in a signal
 * handler. */
#pragma once

#include "arch/port.h"

extern bool return_stubs_on;

/* Decides whether this process can have stubs. Call it whenever a library has been loaded. */
void return_stubs_review(void);
/* Whether a tail call may be watched that leads to the code at `target`, which is 0 if the loader
 * has yet to find it, through the import of that name, which may be NULL. */
bool return_stubs_suit(uintptr_t target, const char *import);
/* At a tail call's sled: replaces the return address. False if it was left alone. */
bool return_stubs_insert(const struct registers *registers);
/* At an entry's sled: puts the true return address back. False if there was no stub. */
bool return_stubs_remove(const struct registers *registers);
/* The return address that a stub stands for, or 0 if `address` is no stub. */
uintptr_t return_stubs_resolve(uintptr_t address);
