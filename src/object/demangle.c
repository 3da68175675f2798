#include "object/demangle.h"

#include "base/memory.h"

#include <libiberty/demangle.h>

#define CLONE_SUFFIX ".specialized."

bool symbol_is_clone(const char *symbol)
{
	return strstr(symbol, CLONE_SUFFIX);
}

char *demangle(const char *symbol)
{
	/* The numbers after these differ from build to build, and say nothing to the author. */
	static const char *const suffixes[] = { ".llvm.", ".__uniq.", CLONE_SUFFIX };
	char *bare = xstrdup(symbol);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		char *suffix = strstr(bare, suffixes[i]);
		if (suffix)
			*suffix = '\0';
	}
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
