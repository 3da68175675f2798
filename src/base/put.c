#include "base/put.h"

static ALWAYS_INLINE void put_pair(char *to, uint32_t number)
{
#define TENS(digit)                                                                                \
	digit "0" digit "1" digit "2" digit "3" digit "4" digit "5" digit "6" digit "7" digit      \
	      "8" digit "9"
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
		TENS("6") TENS("7") TENS("8") TENS("9");
	memcpy(to, pairs + 2 * number, 2);
}

char *put_digits(char *to, uint32_t number, unsigned width)
{
	unsigned left = width;
	for (; left >= 2; left -= 2, number /= 100)
		put_pair(to + left - 2, number % 100);
	if (left)
		*to = (char)('0' + number);
	return to + width;
}

static ALWAYS_INLINE char *put_eight(char *to, uint32_t number)
{
	uint32_t high = number / 10000, low = number % 10000;
	put_pair(to, high / 100);
	put_pair(to + 2, high % 100);
	put_pair(to + 4, low / 100);
	put_pair(to + 6, low % 100);
	return to + 8;
}

static ALWAYS_INLINE char *put_short(char *to, uint32_t number)
{
	unsigned width = 1;
	for (uint32_t bound = 10; number >= bound; bound *= 10)
		width++;
	return put_digits(to, number, width);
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
