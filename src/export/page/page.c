#include "export/page/page.h"

#include <zlib.h>

#define DATA_MARKER "@DATA@"

/* Higher levels take several times as long to save a few percent. */
enum { DEFLATE_LEVEL = 2 };

static void write_base64(struct output *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < count ? bytes[at + i] : 0);
		char text[4] = { '=', '=', '=', '=' };
		for (size_t i = 0; i <= count; i++)
			text[i] = digits[group >> (18 - 6 * i) & 63];
		output_write(out, text, sizeof text);
	}
}

bool page_write(struct output *out, const char *html, const void *data, size_t size,
		struct error *err)
{
	uLongf packed_size = compressBound(size);
	uint8_t *packed = xmalloc(packed_size);
	int status = compress2(packed, &packed_size, data, size, DEFLATE_LEVEL);
	if (status == Z_OK) {
		const char *marker = strstr(html, DATA_MARKER);
		output_write(out, html, (size_t)(marker - html));
		write_base64(out, packed, packed_size);
		output_text(out, marker + strlen(DATA_MARKER));
	}
	free(packed);
	return status == Z_OK ||
	       fail(err, ERROR_OS, "cannot compress the page: %s", zError(status));
}
