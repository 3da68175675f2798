/* Waits for a line, and then opens a library and calls its plugin_run. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
	puts("ready");
	fflush(stdout);
	getchar();
	void *library = count > 1 ? dlopen(arguments[1], RTLD_LAZY) : NULL;
	if (!library)
		return 1;
	((void (*)(void))dlsym(library, "plugin_run"))();
	return 0;
}
