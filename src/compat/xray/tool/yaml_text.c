#include "compat/xray/tool/yaml_text.h"

#include <ctype.h>
#include <locale.h>
#include <regex.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

#include "compat/xray/formats/yaml_input.h"

enum quoting { QUOTE_NONE, QUOTE_SINGLE, QUOTE_DOUBLE };

static bool reads_as_other_type(const char *text)
{
	static const char pattern[] =
		"^([-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?|0o[0-7]+|0x[0-9a-fA-F]+|"
		"\\.(nan|NaN|NAN|inf|Inf|INF)|null|Null|NULL|true|True|TRUE|false|False|FALSE)$";
	static regex_t compiled;
	static bool ready;
	ready = ready || !regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
	return !ready || !regexec(&compiled, text, 0, NULL, 0);
}

/* Unlike LLVM, this quotes a comma, which would end the value for whoever reads it back. */
static enum quoting choose_quoting(const char *text, size_t size)
{
	bool plain = size && !isspace((uint8_t)*text) && !isspace((uint8_t)text[size - 1]) &&
		     *text != '-';
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = (uint8_t)text[i];
		if ((byte < ' ' && byte != '\t') || byte >= 0x7f)
			return QUOTE_DOUBLE;
		plain &= isalnum(byte) || strchr("_-^. \t", byte);
	}
	return plain && !reads_as_other_type(text) ? QUOTE_NONE : QUOTE_SINGLE;
}

static char *put_single_quoted(char *to, const char *text)
{
	*to++ = '\'';
	for (; *text; *to++ = *text++)
		if (*text == '\'')
			*to++ = '\'';
	*to++ = '\'';
	return to;
}

static char *put_character(char *to, wchar_t c, const char *bytes, size_t length)
{
	static const wchar_t special[] = { 0,    '\a', '\b', '\t', '\n', '\v',   '\f',  '\r',
					   0x1b, '"',  '\\', 0x85, 0xa0, 0x2028, 0x2029 };
	static const char letters[] = "0abtnvfre\"\\N_LP";
	const wchar_t *found = wmemchr(special, c, COUNT_OF(special));
	if (found)
		return to + sprintf(to, "\\%c", letters[found - special]);
	bool hidden = (c >= 0x200b && c <= 0x200f) || (c >= 0x202a && c <= 0x202e) ||
		      (c >= 0x2060 && c <= 0x206f) || c == 0xfeff;
	if (iswprint((wint_t)c) && !hidden)
		return mempcpy(to, bytes, length);
	return to + (c <= 0xff     ? sprintf(to, "\\x%02X", (unsigned)c)
		     : c <= 0xffff ? sprintf(to, "\\u%04X", (unsigned)c)
				   : sprintf(to, "\\U%08X", (unsigned)c));
}

/* NULL if the text is not UTF-8. */
static char *put_double_quoted(char *to, const char *text, size_t size)
{
	static locale_t utf8;
	utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	*to++ = '"';
	for (const char *end = text + size; to && text < end;) {
		wchar_t c = 0;
		size_t length = mbrtowc(&c, text, (size_t)(end - text), &(mbstate_t){ 0 });
		bool valid = length <= size && c <= 0x10ffff;
		to = valid ? put_character(to, c, text, MAX(length, 1)) : NULL;
		text += valid ? MAX(length, 1) : 0;
	}
	uselocale(previous);
	return to ? stpcpy(to, "\"") : NULL;
}

static char *put_binary(char *to, const uint8_t *data, size_t size)
{
	to = stpcpy(to, "!!binary ");
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < size ? data[at + i] : 0U);
		for (size_t i = 0; i < 4; i++)
			*to++ = (char)(at + i <= size
					       ? YAML_BASE64_DIGITS[group >> (18 - 6 * i) & 63]
					       : '=');
	}
	return to;
}

char *yaml_text(const void *data, size_t size)
{
	char *text = xmemdup(data, size, size + 1);
	enum quoting quoting = choose_quoting(text, size);
	if (quoting == QUOTE_NONE)
		return text;
	char *quoted = xmalloc(4 * size + 16);
	char *end = quoting == QUOTE_SINGLE ? put_single_quoted(quoted, text)
					    : put_double_quoted(quoted, text, size);
	*(end ? end : put_binary(quoted, data, size)) = '\0';
	free(text);
	return quoted;
}
