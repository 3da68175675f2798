/* Carries out the functions of <fluoro/fluoro.h> during a recording. The program calls the stubs in
 * api_stubs.c, which forward here. Safe in a signal handler. */
#pragma once

#include <stdint.h>

/* Makes the object's copy of those functions, if it has one, call this runtime. */
void api_connect(uintptr_t pointer);
