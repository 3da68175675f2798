/* A library is opened and closed many times, by a name that only the program's run path finds.
 * flags: -ldl -Wl,--enable-new-dtags,-rpath,$ORIGIN
 * exit: 0
 * stdout: opened=50
 * calls: main=1 cycle=50 arrive=50 depart=50 note=100
 * stack: main;cycle;arrive;note
 * stack: main;cycle;depart;note
 */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) int cycle(void)
{
	void *library = dlopen("libguest.so", RTLD_LAZY);
	return library && !dlclose(library);
}

int main(void)
{
	int opened = 0;
	for (int i = 0; i < 50; i++)
		opened += cycle();
	printf("opened=%d\n", opened);
	return 0;
}
