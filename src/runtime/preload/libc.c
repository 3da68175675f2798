#include "runtime/preload/libc.h"

#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <unistd.h>

#include "format/environment.h"
#include "runtime/sys/sys.h"

#pragma weak gnu_get_libc_version
__attribute__((weak)) void *_dl_sym(void *handle, const char *name, void *caller);
__attribute__((weak)) int __register_atfork(void (*prepare)(void), void (*parent)(void),
					    void (*child)(void), void *library);

bool libc_is_glibc(void)
{
	return gnu_get_libc_version;
}

const char *libc_obstacle(void)
{
	if (!libc_is_glibc())
		return "its C library is not glibc";
	return dlsym && pthread_key_create && strerrordesc_np ? NULL
							      : "its glibc is older than 2.34";
}

void *libc_next(const char *name)
{
	/* Before glibc 2.34, dlsym is in a library that the program may not have loaded. */
	void *function = dlsym ? dlsym(RTLD_NEXT, name) : _dl_sym(RTLD_NEXT, name, libc_next);
	__asm__ volatile(""); /* no tail call: dlsym goes by its return address */
	return function;
}

/* A private on_exit. ThreadSanitizer replaces the public one, and has not started yet when the
 * runtime needs it. */
__asm__(".hidden on_exit");

int on_exit(void (*func)(int status, void *arg), void *arg)
{
	__typeof__(on_exit) *real = libc_next("on_exit");
	return real(func, arg);
}

/* glibc has this one in a static library, which libfluoro.so is not linked with. */
__asm__(".hidden pthread_atfork");

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
	return __register_atfork(prepare, parent, child, NULL);
}

/* glibc's SHMLBA calls this, and musl has none. */
__asm__(".hidden __getpagesize");
int __getpagesize(void); /* NOLINT: on some CPUs, no header declares it */

int __getpagesize(void)
{
	return (int)sys_page_size;
}

/* A shared AddressSanitizer ends the program unless it is the first library, for fear that another
 * one replaces malloc. This one does not. A later library's defaults are kept. */
EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	static char options[4096];
	const char *(*next)(void) = libc_next("__asan_default_options");
	struct text text = text_in(options, sizeof options);
	text_add_all(&text, TEXT_PARTS(ASAN_ANY_ORDER ":", next ? next() : ""));
	return options;
}
