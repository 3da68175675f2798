/* Code that looks at return addresses, beside traced functions that end in tail calls. With
 * -DLIBRARY it is the library that the program needs. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef LIBRARY

void *who_called(void)
{
	return __builtin_return_address(0);
}

/* As a virtual machine does, it has been told where its caller's return address is. */
void *read_slot(void **slot)
{
	return *slot;
}

#else

void *who_called(void);
void *read_slot(void **slot);

__attribute__((noinline)) void *ask(void)
{
	return who_called();
}

__attribute__((noinline)) void *pass_slot(void **slot)
{
	return read_slot(slot);
}

__attribute__((noinline)) int doze(void)
{
	return usleep(1000);
}

static int is_in_main(void *address)
{
	Dl_info info;
	return dladdr(address, &info) && info.dli_sname && !strcmp(info.dli_sname, "main");
}

/* Generated code: push %rax; lea -8(%rsp), %rdi; call *%rsi; pop %rcx; ret */
static int generated_code_sees_itself(void)
{
	static const char bytes[] = "\x50\x48\x8d\x7c\x24\xf8\xff\xd6\x59\xc3";
	char *code = mmap(NULL, sizeof bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, bytes, sizeof bytes);
	return ((void *(*)(int, void *))code)(0, pass_slot) == code + 8;
}

/* An argument names a library to open half way. */
int main(int count, char **arguments)
{
	int first = is_in_main(ask()), second = is_in_main(ask());
	doze();
	if (count > 1 && !dlopen(arguments[1], RTLD_NOW))
		return 1;
	doze();
	printf("%d %d %d\n", first, second, generated_code_sees_itself());
}

#endif
