/* libfluoro.so is linked to be initialised before any other library. */
#include <dlfcn.h>
#include <stdlib.h>

#include "runtime/events/contexts.h"
#include "runtime/events/process.h"

/* For the runtime's own use: ThreadSanitizer replaces on_exit, and has not started yet. */
__asm__(".hidden on_exit");

int on_exit(void (*func)(int status, void *arg), void *arg)
{
	__typeof__(on_exit) *real = dlsym(RTLD_NEXT, "on_exit");
	return real(func, arg);
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	(void)count;
	contexts_start();
	process_start(arguments, environment);
}
