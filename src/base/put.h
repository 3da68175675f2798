/* Formats text into memory that the caller has reserved, several times faster than printf. Calls
 * chain: each takes the place to write at, and returns the end of what it wrote. */
#pragma once

#include "base/memory.h"

enum { NUMBER_SIZE_LIMIT = 20 };

#define put_literal(to, text) ((char *)mempcpy(to, "" text, sizeof(text) - 1))
/* Needs room for NUMBER_SIZE_LIMIT bytes, however short the number. */
char *put_number(char *to, uint64_t number);
/* Exactly `width` digits, 1 to 4, of a number below 10000. Needs room for 4. */
char *put_digits(char *to, uint32_t number, unsigned width);

/* Text that is made once and written often. */
struct piece {
	char *text;
	size_t size;
};

typedef VEC(struct piece) piece_vec;

/* The piece becomes the owner of `text`. */
static inline struct piece piece_of(char *text)
{
	return (struct piece){ text, strlen(text) };
}

static inline char *put_piece(char *to, const struct piece *piece)
{
	return mempcpy(to, piece->text, piece->size);
}

void pieces_free(piece_vec *pieces);
