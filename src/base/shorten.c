#include "base/shorten.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "format/common.h"

#define DOTS ".."

enum { DOTS_SIZE = sizeof DOTS - 1, DEEPEST_KEPT = 3 };

static size_t next_character(const char **text)
{
	if ((signed char)**text > 0) { /* nearly all names are ASCII, and some are very long */
		++*text;
		return 1;
	}
	wchar_t c;
	size_t length = mbrtowc(&c, *text, MB_LEN_MAX, &(mbstate_t){ 0 });
	bool valid = length && length <= MB_LEN_MAX;
	*text += valid ? length : 1;
	return valid && wcwidth(c) >= 0 ? (size_t)wcwidth(c) : 1;
}

size_t text_columns(const char *text)
{
	size_t columns = 0;
	while (*text)
		columns += next_character(&text);
	return columns;
}

static bool is_operator_sign(const char *name, const char *at)
{
	const char *start = at;
	while (start > name && at - start < 2 && strchr("<>-=", start[-1]))
		start--;
	const size_t size = strlen("operator");
	return (size_t)(start - name) >= size && !strncmp(start - size, "operator", size);
}

/* Replaces the contents of brackets that are nested in `depth` others. */
static void empty_brackets(char *name, int depth)
{
	char *to = name, *contents = NULL;
	int level = 0;
	for (const char *from = name; *from; from++) {
		*to = *from;
		bool is_sign = strchr("<>", *to) && is_operator_sign(name, to);
		if (!is_sign && strchr("<(", *to) && level++ == depth) {
			contents = to + 1;
		} else if (!is_sign && strchr(">)", *to) && level && --level == depth &&
			   to - contents > DOTS_SIZE) {
			char closing = *to;
			to = mempcpy(contents, DOTS, DOTS_SIZE);
			*to = closing;
		}
		to++;
	}
	*to = '\0';
}

void shorten_name(char *name, size_t width)
{
	for (int depth = DEEPEST_KEPT; depth >= 0 && text_columns(name) > width; depth--)
		empty_brackets(name, depth);
	size_t columns = text_columns(name);
	if (columns <= width || width <= DOTS_SIZE)
		return;
	const char *rest = name;
	while (columns > width - DOTS_SIZE)
		columns -= next_character(&rest);
	memmove(name + DOTS_SIZE, rest, strlen(rest) + 1);
	memset(name, '.', DOTS_SIZE);
}
