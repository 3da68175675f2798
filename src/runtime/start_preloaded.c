/* The entry point of a preloaded libfluoro.so. The library is linked to be initialised before any
 * other, so that calls from their constructors are traced too. */
#include <unistd.h>

#include "runtime/buffer/memory_lock.h"
#include "runtime/events/contexts.h"
#include "runtime/preload/environment.h"
#include "runtime/preload/exec.h"
#include "runtime/preload/libc.h"
#include "runtime/preload/wait.h"
#include "runtime/recording.h"

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	static char *none[1];
	(void)count;
	if (!libc_is_glibc()) { /* only glibc passes arguments to constructors */
		arguments = none;
		environment = environ;
	}
	exec_start();
	wait_start();
	environment = environment_keep(environment);
	if (libc_obstacle()) {
		recording_decline(arguments, environment, libc_obstacle());
		return;
	}
	contexts_start();
	recording_start(arguments, environment);
}

struct memory_range memory_bounds(void)
{
	extern const char first[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
	extern const char end[] __asm__("_end") __attribute__((visibility("hidden")));
	return (struct memory_range){ (uintptr_t)first, (uintptr_t)end };
}
