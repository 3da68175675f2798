/* The entry point of libfluoro.a. It is listed in .preinit_array, so that it runs before any
 * constructor and their calls are traced too. */
#include "compat/xray/runtime/start.h"
#include "format/arena.h"
#include "runtime/recording.h"

__attribute__((section(RUNTIME_SECTION))) static const volatile char version[] =
	ARENA_MARK "\0" FLUORO_VERSION;

static void start(int count, char **arguments, char **environment)
{
	(void)count;
	(void)version[0]; /* keeps the section through --gc-sections */
	recording_start(arguments, environment);
	xray_start_with_program();
}

__attribute__((section(".preinit_array"), used)) static __typeof__(start) *entry = start;
