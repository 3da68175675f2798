/* libfluoro.so is linked to be initialised before any other library. */
#include "runtime/events/contexts.h"
#include "runtime/recording.h"

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	(void)count;
	contexts_start();
	recording_start(arguments, environment);
}
