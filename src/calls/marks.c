#include "calls/marks.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/memory.h"
#include "base/units.h"

char *mark_describe(const struct mark *mark)
{
	char *bytes = escape_bytes(mark->bytes, mark->size, "\"\\"), *text;
	const char *cut = mark->size < mark->full_size ? "..." : "";
	if (mark->kind == MARK_ARGUMENT)
		text = xasprintf("argument %" PRIu64 " (0x%" PRIx64 ")", mark->value, mark->value);
	else if (mark->kind == MARK_CUSTOM)
		text = xasprintf("custom event, %" PRIu64 " bytes: \"%s\"%s", mark->full_size,
				 bytes, cut);
	else if (mark->kind == MARK_TYPED)
		text = xasprintf("typed event %" PRIu64 ", %" PRIu64 " bytes: \"%s\"%s",
				 mark->value, mark->full_size, bytes, cut);
	else if (mark->kind == MARK_SPAN_END)
		text = xasprintf("end of \"%s\" %" PRIu64 ", after %s", bytes, mark->value,
				 units_time(mark->duration).text);
	else
		text = xasprintf("%s \"%s\" %" PRIu64, mark->kind == MARK_INSTANT ? "mark" : "span",
				 bytes, mark->value);
	free(bytes);
	return text;
}
