#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/common.h"

enum { UNIT_COUNT = 4 };

static struct unit_text fit(uint64_t amount, const char *const units[UNIT_COUNT])
{
	double value = (double)amount;
	unsigned unit = 0;
	for (; value >= 999.5 && unit < UNIT_COUNT - 1; unit++)
		value /= 1000;
	int decimals = unit ? (value < 9.995) + (value < 99.95) : 0;
	struct unit_text label;
	snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, units[unit]);
	return label;
}

struct unit_text units_time(uint64_t ns)
{
	return fit(ns, (const char *const[]){ "ns", "us", "ms", "s" });
}

struct unit_text units_size(uint64_t bytes)
{
	return fit(bytes, (const char *const[]){ "B", "kB", "MB", "GB" });
}

struct unit_text units_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
	struct unit_text label = { { 0 } };
	char *to = label.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return label;
}

bool units_parse_time(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 },  { "us", 1e3 }, { "\u00b5s", 1e3 }, { "ms", 1e6 },
		      { "s", 1e9 }, { "m", 60e9 }, { "min", 60e9 },    { "h", 3600e9 } };
	char *unit;
	double number = strtod(text, &unit), scale = number == 0 && !*unit;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		scale = strcmp(unit + strspn(unit, " "), units[i].name) ? scale : units[i].ns;
	if (unit == text || scale == 0 || !(number >= 0 && number * scale < 0x1p62))
		return false;
	*ns = (uint64_t)(number * scale + 0.5);
	return true;
}

struct unit_text units_duration(uint64_t ns, uint64_t resolution)
{
	if (ns >= resolution)
		return units_time(ns);
	if (resolution == UINT64_MAX)
		return (struct unit_text){ "?" };
	struct unit_text text = units_time(resolution);
	char *zero = strstr(text.text, ".0 "); /* a bound needs no tenths, and columns are narrow */
	if (zero || (zero = strstr(text.text, ".00 ")))
		memmove(zero, strchr(zero, ' '), strlen(strchr(zero, ' ')) + 1);
	memmove(text.text + 1, text.text, strlen(text.text) + 1);
	text.text[0] = '<';
	return text;
}
