/* Each program here holds several cases, and runs the one that its first argument names. */
#pragma once

#include <fluoro/xray.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Weak, so that the compiler calls the function as it stands and makes no copy of it. */
#define TRACED __attribute__((xray_always_instrument, weak))
#define TRACED_WITH_ARGUMENT __attribute__((xray_always_instrument, xray_log_args(1), weak))
#define UNTRACED __attribute__((xray_never_instrument, noinline))
/* Keeps the compiler from dropping a call, or from making the one before it a tail call. */
#define BARRIER() __asm__ volatile("" ::: "memory")

#define CHECK(condition) check(condition, #condition, __LINE__)
#define CASE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}
#define MAIN(...)                                                                                  \
	UNTRACED int main(int count, char **words)                                                 \
	{                                                                                          \
		static const struct test_case cases[] = { __VA_ARGS__, { NULL, NULL } };           \
		CHECK(count > 1);                                                                  \
		return run_case(cases, words + 1);                                                 \
	}

/* Only some of clang's targets have event sleds, and clang 14 crashes on these. llvm-xray
 * cannot read a map that has a typed one, hence WITHOUT_EVENTS. */
#if (defined(__x86_64__) || defined(__aarch64__)) && __clang_major__ > 14 &&                       \
	!defined(WITHOUT_EVENTS)
#define CUSTOM_EVENT_OF(data, size) __xray_customevent(data, size)
#define TYPED_EVENT_OF(type, data, size) __xray_typedevent(type, data, size)
#else
#define CUSTOM_EVENT_OF(data, size) ((void)(data), (void)(size), skip("no event sleds here"))
#define TYPED_EVENT_OF(type, data, size) CUSTOM_EVENT_OF(data, size)
#endif

struct test_case {
	const char *name;
	void (*run)(void);
};

/* The words after the case's name. */
static char **operands;

UNTRACED static inline void check(int holds, const char *condition, int line)
{
	if (!holds) {
		fprintf(stderr, "line %d: %s\n", line, condition);
		_Exit(1);
	}
}

UNTRACED static inline void skip(const char *reason)
{
	fprintf(stderr, "%s\n", reason);
	_Exit(77);
}

UNTRACED static inline int run_case(const struct test_case *cases, char **words)
{
	while (cases->name && strcmp(cases->name, words[0]) != 0)
		cases++;
	CHECK(cases->name != NULL);
	operands = words + 1;
	cases->run();
	return 0;
}

UNTRACED static inline int32_t id_of(uintptr_t function)
{
	for (int32_t object = 0; (size_t)object < __xray_num_objects(); object++)
		for (int32_t i = 1; (size_t)i <= __xray_max_function_id_in_object(object); i++)
			if (__xray_function_address_in_object(i, object) == function)
				return __xray_pack_id(i, object);
	return 0;
}

#define ID(function) id_of((uintptr_t)(function))
