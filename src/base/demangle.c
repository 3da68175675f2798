#include "base/demangle.h"

#include "base/memory.h"

#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
	/* Link-time optimisation adds this suffix, with a hash that differs between builds. */
	const char *suffix = strstr(symbol, ".llvm.");
	char *bare = xstrndup(symbol, suffix ? (size_t)(suffix - symbol) : strlen(symbol));
	char *name = cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	if (!name)
		return bare;
	free(bare);
	return name;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

char *demangle_set(const char *const *symbols, size_t count)
{
	string_vec names = { 0 };
	for (size_t i = 0; i < count; i++)
		vec_push(&names, demangle(symbols[i]));
	vec_sort(&names, compare_names);
	byte_vec joined = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (i && !strcmp(names.items[i], names.items[i - 1]))
			continue;
		bytes_append(&joined, "|", i > 0);
		bytes_append(&joined, names.items[i], strlen(names.items[i]));
	}
	vec_push(&joined, '\0');
	strings_free(&names);
	return (char *)joined.items;
}
