#include "base/escape.h"

#include <locale.h>

#include "base/memory.h"

/* C1 controls drive terminals, and the bidirectional marks reorder the text around them. */
bool escape_is_control(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

size_t escape_decode(const char *text, size_t size, wchar_t *out)
{
	static locale_t utf8;
	*out = (unsigned char)*text;
	if (*out < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	size_t length = mbrtowc(out, text, size, &(mbstate_t){ 0 });
	uselocale(previous);
	return length > size || *out > 0x10ffff ? 0 : length;
}

char *escape_bytes(const void *data, size_t size, const char *also)
{
	char *copy = xmalloc(size * 4 + 1), *to = copy;
	for (const char *from = data, *end = from + size; from < end;) {
		wchar_t c;
		size_t length = escape_decode(from, (size_t)(end - from), &c);
		if (!length || escape_is_control(c) || (length == 1 && strchr(also, *from))) {
			to += sprintf(to, "\\x%02x", (unsigned char)*from++);
		} else {
			to = mempcpy(to, from, length);
			from += length;
		}
	}
	*to = '\0';
	return xrealloc(copy, (size_t)(to - copy) + 1);
}

char *escape_plain(const char *text, const char *also)
{
	return escape_bytes(text, strlen(text), also);
}

void escape_print(FILE *out, const char *text)
{
	char *plain = escape_plain(text, "");
	fputs(plain, out);
	free(plain);
}

char *escape_csv_copy(const char *text)
{
	char *plain = escape_plain(text, ""), *field = xmalloc(2 * strlen(plain) + 4), *to = field;
	bool formula = *plain && strchr("=+-@", *plain);
	/* Some databases also take ' for a quote, unless it is inside real ones. */
	bool quoted = formula || *plain == '\'' || strpbrk(plain, ",\"");
	to = mempcpy(to, "\"", quoted);
	to = mempcpy(to, "'", formula);
	for (const char *from = plain; *from; *to++ = *from++)
		if (*from == '"')
			*to++ = '"';
	*(char *)mempcpy(to, "\"", quoted) = '\0';
	free(plain);
	return field;
}

void escape_csv(FILE *out, const char *text)
{
	char *field = escape_csv_copy(text);
	fputs(field, out);
	free(field);
}
