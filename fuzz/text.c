/* Escaping and shortening of names. */
#include <locale.h>

#include "base/escape.h"
#include "base/shorten.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || !setlocale(LC_CTYPE, "C.UTF-8"))
		return 0;
	size_t width = 3 + (size_t)data[0];
	char *plain = escape_bytes(data + 1, size - 1, ";");
	shorten_name(plain, width);
	if (strpbrk(plain, ";\n\033") || text_columns(plain) > width)
		abort();
	free(plain);
	return 0;
}
