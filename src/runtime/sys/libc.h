/* The runtime's imports that musl or an older glibc lacks. libfluoro.so is preloaded into whatever
 * the traced program runs, and a missing import would stop that from starting, so these are weak.
 * preload/libc.h checks them before the runtime starts. */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

unsigned long __getauxval(unsigned long type);

#pragma weak __getauxval
#pragma weak _r_debug
#pragma weak dlsym
#pragma weak pthread_getcpuclockid
#pragma weak pthread_key_create
#pragma weak pthread_setspecific
#pragma weak strerrordesc_np
