/* libfluoro.so's private on_exit. ThreadSanitizer replaces the public one, and has not started yet
 * when the runtime needs it. */
#include <dlfcn.h>
#include <stdlib.h>

__asm__(".hidden on_exit");

int on_exit(void (*func)(int status, void *arg), void *arg)
{
	__typeof__(on_exit) *real = dlsym(RTLD_NEXT, "on_exit");
	return real(func, arg);
}
