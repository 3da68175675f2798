/* The entry point of libfluoro.a. It is listed in .preinit_array, so that it runs before any
 * constructor and their calls are traced too. */
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "compat/xray/runtime/start.h"
#include "format/arena.h"
#include "format/executable.h"
#include "runtime/buffer/memory_lock.h"
#include "runtime/recording.h"

__attribute__((section(RUNTIME_SECTION))) static const volatile char version[] =
	ARENA_MARK "\0" FLUORO_VERSION;

/* The rest of the runtime imports these weakly, which alone would keep them out of a static link.
 */
__attribute__((used)) static void *const imports[] = { pthread_key_create, pthread_setspecific,
						       strerrordesc_np, getauxval, &_r_debug };

static void start(int count, char **arguments, char **environment)
{
	(void)count;
	(void)version[0]; /* keeps the section through --gc-sections */
	recording_start(arguments, environment);
	xray_start_with_program();
}

__attribute__((section(".preinit_array"), used)) static __typeof__(start) *entry = start;

struct memory_range memory_bounds(void)
{
	extern const char first[] __asm__("fluoro_memory_start")
		__attribute__((visibility("hidden")));
	extern const char end[] __asm__("fluoro_memory_end") __attribute__((visibility("hidden")));
	return (struct memory_range){ (uintptr_t)first, (uintptr_t)end };
}
