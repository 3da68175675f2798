/* libfluoro.so is linked to be initialised before any other library. */
#include "runtime/contexts.h"
#include "runtime/process.h"

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	(void)count;
	contexts_start();
	process_start(arguments, environment);
}
