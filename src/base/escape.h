/* Makes text from a trace or a binary safe to show. Such text can hold anything, so control
 * characters and bytes that are not UTF-8 are spelled \xNN. For JSON, see base/json.h. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <wchar.h>

/* Returns the length of the UTF-8 character at `text`, or 0 if there is none. */
size_t escape_decode(const char *text, size_t size, wchar_t *out);
bool escape_is_control(wchar_t c);

/* One RFC 4180 field. Text that a spreadsheet would run as a formula gets a leading '. */
void escape_csv(FILE *out, const char *text);
char *escape_csv_copy(const char *text);
/* Returns a copy, for the caller to free. The characters in `also` are escaped too. */
char *escape_plain(const char *text, const char *also);
/* The same for bytes that may hold NULs. */
char *escape_bytes(const void *data, size_t size, const char *also);
void escape_print(FILE *out, const char *text);
