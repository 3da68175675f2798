/* The entry point of a preloaded libfluoro.so. The library is linked to be initialised before any
 * other, so that calls from their constructors are traced too. */
#include "runtime/events/contexts.h"
#include "runtime/recording.h"

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	(void)count;
	contexts_start();
	recording_start(arguments, environment);
}
