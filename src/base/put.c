#include "base/put.h"

#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

/* Each number below 10000 in four digits. */
static char quads[10000][4];

__attribute__((constructor)) static void fill_quads(void)
{
	for (unsigned number = 0; number < COUNT_OF(quads); number++)
		for (unsigned left = 4, rest = number; left; left--, rest /= 10)
			quads[number][left - 1] = (char)('0' + rest % 10);
}

/* Returns eight ASCII digits, with the first in the lowest byte. */
static ALWAYS_INLINE uint64_t eight_digits(uint32_t number)
{
	return load_le32(quads[number / 10000]) | (uint64_t)load_le32(quads[number % 10000]) << 32;
}

char *put_digits(char *to, uint32_t number, unsigned width)
{
	store_le32(to, load_le32(quads[number]) >> 8 * (4 - width));
	return to + width;
}

static ALWAYS_INLINE char *put_eight(char *to, uint32_t number)
{
	store_le64(to, eight_digits(number));
	return to + 8;
}

/* Writes up to eight digits. It does not branch on their number, which a processor cannot predict
 * for durations. */
static ALWAYS_INLINE char *put_short(char *to, uint32_t number)
{
	uint64_t digits = eight_digits(number);
	unsigned zeros = (unsigned)__builtin_ctzll((digits ^ EIGHT_ZEROS) | UINT64_C(1) << 56) / 8;
	store_le64(to, digits >> 8 * zeros);
	return to + 8 - zeros;
}

char *put_number(char *to, uint64_t number)
{
	const uint64_t eight = 100000000;
	uint64_t high = number / eight;
	if (!high)
		return put_short(to, (uint32_t)number);
	if (high < eight)
		to = put_short(to, (uint32_t)high);
	else
		to = put_eight(put_short(to, (uint32_t)(high / eight)), (uint32_t)(high % eight));
	return put_eight(to, (uint32_t)(number % eight));
}

void pieces_free(piece_vec *pieces)
{
	vec_each (piece, pieces)
		free(piece->text);
	vec_free(pieces);
}
