#include "runtime/sys/text.h"

/* The compiler calls these two by itself. The build makes them local to the runtime. */
__asm__(".hidden memcpy, memset");

void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
	size_t i = 0;
	for (; i + sizeof(uint64_t) <= n; i += sizeof(uint64_t))
		store_le64((char *)dest + i, load_le64((const char *)src + i));
	for (; i < n; i++)
		((char *)dest)[i] = ((const char *)src)[i];
	return dest;
}

void *memset(void *s, int c, size_t n)
{
	size_t i = 0;
#pragma GCC unroll 8
	for (; i + sizeof(uint64_t) <= n; i += sizeof(uint64_t))
		store_le64((char *)s + i, (uint8_t)c * UINT64_C(0x0101010101010101));
	for (; i < n; i++)
		((char *)s)[i] = (char)c;
	return s;
}

struct text text_in(char *buffer, size_t capacity)
{
	*buffer = '\0';
	return (struct text){ buffer, buffer + capacity - 1 };
}

void text_add(struct text *text, const char *more)
{
	while (*more && text->at < text->end)
		*text->at++ = *more++;
	*text->at = '\0';
}

void text_add_all(struct text *text, const char *const *parts)
{
	while (*parts)
		text_add(text, *parts++);
}

void text_add_number(struct text *text, uint64_t number)
{
	char digits[21] = { 0 }, *first = digits + sizeof digits - 1;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	text_add(text, first);
}

size_t text_length(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

const char *text_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

bool text_equal(const char *a, const char *b)
{
	const char *rest = text_after(a, b);
	return rest && !*rest;
}

const char *text_find(const char *text, const char *part)
{
	for (; *text; text++)
		if (text_after(text, part))
			return text_after(text, part);
	return NULL;
}

uint64_t text_number(const char *digits)
{
	uint64_t number = 0;
	for (; *digits >= '0' && *digits <= '9'; digits++)
		number = number * 10 + (uint64_t)(*digits - '0');
	return number;
}
