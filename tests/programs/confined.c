/* confined STEP...: takes each step, and makes 20,000 calls in a new thread after each. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

__attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("");
}

static void *work(void *unused)
{
	for (int i = 0; i < 20000; i++)
		leaf();
	return unused;
}

static int use_up_descriptors(void)
{
	int failed = setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
	while (!failed && open("/dev/null", O_RDONLY) >= 0)
		continue;
	return failed;
}

static int reload(const char *path)
{
	for (int i = 0; i < 200; i++) {
		void *library = dlopen(path, RTLD_NOW);
		if (!library)
			return 1;
		((void (*)(void))dlsym(library, "function_0"))();
		dlclose(library);
	}
	return 0;
}

static int take(const char *step)
{
	if (!strcmp(step, "setuid"))
		return setuid(65534);
	if (!strcmp(step, "chroot"))
		return chroot("empty");
	if (!strcmp(step, "descriptors"))
		return use_up_descriptors();
	if (!strcmp(step, "closefrom"))
		closefrom(3);
	else if (!strcmp(step, "close"))
		for (int fd = 3; fd < 2048; fd++)
			close(fd);
	else
		return reload(step);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	for (int i = 1; i < argc; i++)
		if (take(argv[i]) || pthread_create(&thread, NULL, work, NULL) ||
		    pthread_join(thread, NULL))
			return 1;
}
