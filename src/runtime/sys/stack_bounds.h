/* Finds the bounds of the calling thread's stack, which tell its frames from those of coroutines
 * and signal stacks. pthread_getattr_np would call malloc. Safe in a signal handler. */
#pragma once

#include <stdint.h>

void stack_bounds_of_main(uintptr_t *low, uintptr_t *high);
void stack_bounds_of_thread(uintptr_t *low, uintptr_t *high);
