#include "export/json.h"

#include "base/escape.h"

struct piece json_string(const char *text)
{
	char *plain = escape_plain(text, ""), *quoted = xmalloc(2 * strlen(plain) + 3),
	     *to = quoted;
	*to++ = '"';
	for (const char *from = plain; *from; *to++ = *from++)
		if (*from == '"' || *from == '\\')
			*to++ = '\\';
	memcpy(to, "\"", 2);
	free(plain);
	return piece_of(quoted);
}
