/* Walks a layout and the payloads side by side. Neither is trusted: a fault gives null values. */
#include "calls/values/values.h"

#include <inttypes.h>
#include <math.h>

#include "base/cursor.h"
#include "base/escape.h"
#include "format/layout.h"

struct value_decoder {
	struct cursor layout, *payload;
	struct output *out;
};

struct wide_number {
	uint64_t low, high;
};

void call_values_copy(struct call_values *to, const struct call_values *from)
{
	to->layout = from ? from->layout : NULL;
	for (size_t i = 0; from && i < CAPTURE_MOMENTS; i++) {
		to->payloads[i].count = 0;
		bytes_append(&to->payloads[i], from->payloads[i].items, from->payloads[i].count);
	}
}

void call_values_free(struct call_values *values)
{
	for (size_t i = 0; i < CAPTURE_MOMENTS; i++)
		vec_free(&values->payloads[i]);
}

/* False for a missing value. */
static bool read_varint(struct cursor *payload, uint64_t *out)
{
	size_t start = payload->pos;
	*out = cursor_varint(payload);
	return !payload->overrun && (*out || payload->pos == start + 1);
}

static uint64_t low_bits(uint64_t number, uint64_t bits)
{
	return bits < 64 ? number & ((UINT64_C(1) << bits) - 1) : number;
}

/* Every number was recorded with its sign extended. */
static bool read_number(struct cursor *payload, uint64_t bits, bool is_signed,
			struct wide_number *out)
{
	bool found = read_varint(payload, &out->low);
	out->low = (uint64_t)unzigzag(out->low);
	out->high = (uint64_t)((int64_t)out->low >> 63);
	if (bits > 64) {
		found &= read_varint(payload, &out->high);
		out->high = (uint64_t)unzigzag(out->high);
	}
	if (!is_signed)
		*out = (struct wide_number){ low_bits(out->low, bits),
					     bits > 64 ? low_bits(out->high, bits - 64) : 0 };
	return found;
}

static void print_unsigned(struct output *out, struct wide_number number)
{
	enum { DIGITS = 9, DIVISOR = 1000000000 };
	if (!number.high) {
		output_commit(out, put_number(output_reserve(out, NUMBER_SIZE_LIMIT), number.low));
		return;
	}
	uint64_t middle = number.high % DIVISOR << 32 | number.low >> 32;
	uint64_t last = middle % DIVISOR << 32 | (uint32_t)number.low;
	print_unsigned(out, (struct wide_number){ middle / DIVISOR << 32 | last / DIVISOR,
						  number.high / DIVISOR });
	output_print(out, "%0*" PRIu64, DIGITS, last % DIVISOR);
}

static void print_integer(struct output *out, struct wide_number number, bool is_signed)
{
	if (is_signed && number.high >> 63) {
		output_text(out, "-");
		number = (struct wide_number){ -number.low, ~number.high + !number.low };
	}
	print_unsigned(out, number);
}

/* The x87's format and IEEE's of 128 bits have the same exponent, and differ in the fraction. */
static long double wide_float(struct wide_number number, uint64_t bits)
{
	enum { BIAS = 16383, SPECIAL = 0x7fff };
	uint64_t head = bits == 80 ? number.high : number.high >> 48, exponent = head & SPECIAL;
	uint64_t fraction = bits == 80 ? number.low
				       : (uint64_t)(exponent != 0) << 63 | number.high << 16 >> 1 |
						 number.low >> 49;
	long double size = exponent < SPECIAL ? ldexpl((long double)fraction,
						       (int)MAX(exponent, 1) - BIAS - 63)
			   : fraction << 1    ? (long double)NAN
					      : (long double)INFINITY;
	return head & 0x8000 ? -size : size;
}

/* Prints the fewest digits that give the number back. */
static enum value_kind print_float(struct output *out, struct wide_number number, uint64_t bits)
{
	enum { DIGIT_LIMIT = 21 };
	union {
		uint32_t bits;
		float real;
	} narrow = { (uint32_t)number.low };
	union {
		uint64_t bits;
		double real;
	} usual = { number.low };
	long double real = bits == 32   ? narrow.real
			   : bits == 64 ? usual.real
					: wide_float(number, bits);
	char text[64];
	for (int digits = bits == 32 ? 6 : 15; digits <= DIGIT_LIMIT; digits++) {
		snprintf(text, sizeof text, "%.*Lg", digits, real);
		if (real == (bits == 32   ? strtof(text, NULL)
			     : bits == 64 ? strtod(text, NULL)
					  : strtold(text, NULL)))
			break;
	}
	output_text(out, text);
	return isfinite(real) ? VALUE_REAL : VALUE_WORDS;
}

/* NULL if the number has no name. */
static const char *read_enumerators(struct cursor *layout, uint64_t number, uint64_t bits)
{
	const char *found = NULL;
	for (uint64_t left = cursor_varint(layout); left && !layout->overrun; left--) {
		uint64_t value = (uint64_t)unzigzag(cursor_varint(layout));
		const char *name = cursor_string(layout);
		if (!found && !low_bits(value ^ number, bits))
			found = name;
	}
	return found;
}

static void print_quoted(struct output *out, const void *bytes, size_t size)
{
	char *plain = escape_bytes(bytes, size, "\"");
	output_print(out, "\"%s\"", plain);
	free(plain);
}

/* Finishes the string that was written from `start` on: with quotes, or else with no NUL in it. */
static enum value_kind finish_string(struct output *out, size_t start, bool quoted)
{
	size_t size = out->pending.count - start;
	output_reserve(out, 1);
	if (!quoted && !memchr(out->pending.items + start, 0, size))
		return VALUE_STRING;
	char *bytes = xmemdup(out->pending.items + start, size, size + 1);
	out->pending.count = start;
	if (quoted)
		print_quoted(out, bytes, size);
	for (size_t i = 0; !quoted && i < size; i++)
		output_write(out, bytes[i] ? &bytes[i] : "\\x00", bytes[i] ? 1 : 4);
	free(bytes);
	return VALUE_STRING;
}

static enum value_kind decode_string(struct value_decoder *d, bool quoted)
{
	size_t start = d->out->pending.count;
	uint64_t prefix;
	if (!read_varint(d->payload, &prefix))
		return VALUE_NULL;
	/* A struct whose pointers are all null is still known. */
	if (prefix == CAPTURE_NULL_STRING) {
		output_text(d->out, "0x0");
		return quoted ? VALUE_WORDS : VALUE_NULL;
	}
	const uint8_t *bytes = cursor_bytes(d->payload, prefix / 2);
	if (!bytes)
		return VALUE_NULL;
	output_write(d->out, bytes, (size_t)(prefix / 2));
	output_text(d->out, prefix % 2 ? "..." : "");
	return finish_string(d->out, start, quoted);
}

static enum value_kind print_character(struct output *out, uint32_t code, bool quoted)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t start = out->pending.count;
	unsigned rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	output_write(out, &(uint8_t){ (uint8_t)(leads[rest] | code >> 6 * rest) }, 1);
	while (rest--)
		output_write(out, &(uint8_t){ 0x80 | (code >> 6 * rest & 0x3f) }, 1);
	return finish_string(out, start, quoted);
}

static enum value_kind decode_scalar(struct value_decoder *d, enum shape_kind kind, bool quoted)
{
	uint64_t bits = cursor_varint(&d->layout);
	bool is_signed =
		kind == SHAPE_SIGNED || kind == SHAPE_SIGNED_ENUM || kind == SHAPE_WORD_OR_INT;
	struct wide_number number;
	bool found = read_number(d->payload, bits, is_signed, &number);
	const char *name = kind == SHAPE_SIGNED_ENUM || kind == SHAPE_UNSIGNED_ENUM
				   ? read_enumerators(&d->layout, number.low, bits)
				   : NULL;
	if (!found)
		return VALUE_NULL;
	if (kind == SHAPE_BOOLEAN && number.low <= 1) {
		output_text(d->out, number.low ? "true" : "false");
		return VALUE_BOOLEAN;
	}
	if (kind == SHAPE_FLOAT)
		return print_float(d->out, number, bits);
	if (kind == SHAPE_CHARACTER)
		return print_character(d->out, (uint32_t)number.low, quoted);
	if (kind == SHAPE_WORD_OR_INT && number.low >> 16 == UINT16_MAX)
		number = (struct wide_number){ number.low | ~(uint64_t)UINT32_MAX, UINT64_MAX };
	if (name)
		output_text(d->out, name);
	else if (kind == SHAPE_HEX && number.high)
		output_print(d->out, "0x%" PRIx64 "%016" PRIx64, number.high, number.low);
	else if (kind == SHAPE_HEX)
		output_print(d->out, "0x%" PRIx64, number.low);
	else
		print_integer(d->out, number, is_signed);
	return name || kind == SHAPE_HEX ? VALUE_WORDS : VALUE_INTEGER;
}

static enum value_kind decode_chars(struct value_decoder *d, bool quoted)
{
	size_t start = d->out->pending.count;
	bool ended = false, unknown = false;
	uint64_t mark;
	while ((mark = cursor_varint(&d->layout)) == MEMBER_FOLLOWS) {
		struct wide_number byte = { 0 };
		cursor_string(&d->layout);
		bool found = cursor_varint(&d->layout) != SHAPE_UNKNOWN &&
			     read_number(d->payload, cursor_varint(&d->layout), false, &byte);
		unknown |= !found && !ended;
		ended |= !byte.low;
		output_write(d->out, &(uint8_t){ (uint8_t)byte.low }, !ended);
	}
	output_text(d->out, mark == MEMBERS_CUT && !ended ? "..." : "");
	return unknown ? VALUE_NULL : finish_string(d->out, start, quoted);
}

static enum value_kind decode_value(struct value_decoder *d, int depth);

static enum value_kind decode_members(struct value_decoder *d, int depth)
{
	size_t count = 0, known = 0;
	uint64_t mark;
	output_text(d->out, "{");
	while ((mark = cursor_varint(&d->layout)) == MEMBER_FOLLOWS) {
		const char *name = cursor_string(&d->layout);
		output_print(d->out, "%s%s%s", count++ ? ", " : "", name, *name ? " = " : "");
		known += decode_value(d, depth + 1) != VALUE_NULL;
	}
	output_text(d->out, mark != MEMBERS_CUT ? "}" : count ? ", ...}" : "...}");
	return count && !known ? VALUE_NULL : VALUE_WORDS;
}

static enum value_kind decode_value(struct value_decoder *d, int depth)
{
	size_t start = d->out->pending.count;
	uint64_t shape = cursor_varint(&d->layout);
	enum value_kind kind = VALUE_NULL;
	if (shape >= SHAPE_KINDS || depth > SHAPE_DEPTH_LIMIT || d->layout.overrun)
		d->layout = (struct cursor){ .overrun = true };
	else if (shape == SHAPE_STRING)
		kind = decode_string(d, depth);
	else if (shape == SHAPE_CHARS)
		kind = decode_chars(d, depth);
	else if (shape == SHAPE_STRUCT || shape == SHAPE_ARRAY)
		kind = decode_members(d, depth);
	else if (shape != SHAPE_UNKNOWN)
		kind = decode_scalar(d, (enum shape_kind)shape, depth);
	if (kind == VALUE_NULL) {
		d->out->pending.count = start;
		output_text(d->out, "null");
	}
	return kind;
}

bool values_decode(const struct call_values *values, struct value_list *out)
{
	out->arguments.count = out->texts.pending.count = 0;
	out->result = (struct value){ NULL, VALUE_NULL, "null" };
	if (!values || !values->layout)
		return false;
	struct cursor payloads[CAPTURE_MOMENTS];
	for (size_t i = 0; i < CAPTURE_MOMENTS; i++)
		payloads[i] = cursor_over(values->payloads[i].items, values->payloads[i].count);
	struct value_decoder d = { cursor_over(values->layout->items, values->layout->size), NULL,
				   &out->texts };
	struct value all[LAYOUT_ITEM_LIMIT];
	size_t count = 0, result = SIZE_MAX, starts[LAYOUT_ITEM_LIMIT];
	for (; count < LAYOUT_ITEM_LIMIT && cursor_more(&d.layout); count++) {
		uint64_t role = cursor_varint(&d.layout);
		d.payload = &payloads[role == ITEM_ARGUMENT ? CAPTURE_AT_ENTRY : CAPTURE_AT_RETURN];
		result = role == ITEM_RESULT ? count : result;
		starts[count] = out->texts.pending.count;
		all[count].name = cursor_string(&d.layout);
		all[count].kind = decode_value(&d, 0);
		output_write(&out->texts, "", 1);
	}
	for (size_t i = 0; i < count; i++) {
		all[i].text = (const char *)out->texts.pending.items + starts[i];
		if (i == result)
			out->result = all[i];
		else
			vec_push(&out->arguments, all[i]);
	}
	return true;
}

static bool has_name(const struct value *value, const char *name)
{
	size_t length = strlen(name);
	return value->name && !strncmp(value->name, name, length) &&
	       (!value->name[length] || value->name[length] == '/');
}

const struct value *values_find(const struct value_list *list, const char *name)
{
	vec_each (value, &list->arguments)
		if (!strcmp(value->name, name))
			return value;
	if (has_name(&list->result, name))
		return &list->result;
	vec_each (value, &list->arguments)
		if (has_name(value, name))
			return value;
	return NULL;
}

void value_list_free(struct value_list *list)
{
	vec_free(&list->arguments);
	vec_free(&list->texts.pending);
}
