/* The runtime's own string functions. libc's may use vector registers, which the trampolines do not
 * save, or be replaced by a sanitizer. Safe in a signal handler. */
#pragma once

#include <string.h>

#include "format/common.h"

#define TEXT_PARTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Builds a string in the caller's buffer, cutting what does not fit. */
struct text {
	char *at, *end;
};

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *more);
/* Adds strings up to a NULL. */
void text_add_all(struct text *text, const char *const *parts);
void text_add_number(struct text *text, uint64_t number);

size_t text_length(const char *text);
bool text_equal(const char *a, const char *b);
/* What follows `prefix`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* What follows the first `part`, or NULL if there is none. */
const char *text_find(const char *text, const char *part);
uint64_t text_number(const char *digits);
