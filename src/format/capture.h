/* Capture lists tell the runtime which values to record when a function is entered and when it
 * returns. The recorder compiles them from DWARF and the user's expressions, and shares them in a
 * table by function id. So the runtime knows nothing of types or calling conventions.
 *
 * A list is a short program over a few 64-bit variables, with no loop. A variable that could not be
 * read is missing, and so is whatever is computed from it. The output is a note's payload:
 *
 *   the function id   a varint
 *   a number          a varint in zigzag form
 *   a string          a varint of twice its length, plus 1 if it was cut; then the bytes
 *   a null char *     the varint CAPTURE_NULL_STRING
 *   a missing value   the two bytes of CAPTURE_MISSING, a varint that no number is written as
 *
 * A layout (format/layout.h) tells readers what the values mean. */
#pragma once

#include "format/common.h"

#define CAPTURE_MISSING "\x80"

enum {
	CAPTURE_VARIABLES = 4,
	CAPTURE_STRING_LIMIT = 256,
	CAPTURE_NULL_STRING = 2 * (CAPTURE_STRING_LIMIT + 1),
	/* Of a payload, which is built on the traced thread's stack. */
	CAPTURE_SIZE_LIMIT = 2048,
	CAPTURE_PLACES = 1 << 18,
	CAPTURE_FUNCTION_LIMIT = CAPTURE_PLACES / 2,
	CAPTURE_STEP_LIMIT = 15 << 16, /* of all lists together */
};

enum capture_code {
	/* These compute a number, shift it, and store it in variable `to`. */
	CAPTURE_REGISTER, /* general register `number` */
	CAPTURE_VECTOR,   /* half `operand` of register `number`, as port_read_vector has them */
	CAPTURE_STACK, /* `number` bytes at that offset in the stack arguments; 0 for the address */
	CAPTURE_CONSTANT, /* `operand` */
	CAPTURE_ADDRESS,  /* the link-time address `operand` in the function's object */
	CAPTURE_KEPT,     /* what CAPTURE_KEEP kept at the entry */
	CAPTURE_ADD,      /* variable `from` plus `operand` */
	CAPTURE_LOAD,     /* the `number` bytes at that sum */
	/* These record a string from that sum. */
	CAPTURE_C_STRING, /* up to a NUL, or `number` bytes unless that is 0 */
	CAPTURE_BYTES,    /* as long as variable `to` says */
	/* Leaves out the next `number` steps if variable `from` is odd. */
	CAPTURE_SKIP_IF_ODD,
	/* Keeps general register `number` until the call returns. */
	CAPTURE_KEEP,
};

struct capture_step {
	uint8_t code, to, from;
	uint8_t records; /* the number is output too */
	/* To cut out some bits, and extend their sign: shift left, and then right. */
	uint8_t left, right;
	uint16_t number;
	int64_t operand;
};

enum capture_moment { CAPTURE_AT_ENTRY, CAPTURE_AT_RETURN, CAPTURE_MOMENTS };

/* Takes the place of one step. Those for the entry follow it, and then those for the return. */
struct capture_list {
	uint32_t function;
	uint16_t step_counts[CAPTURE_MOMENTS];
	/* The room that a payload needs without the strings' bytes, and with them; 0 for no note.
	 */
	uint16_t least_sizes[CAPTURE_MOMENTS], sizes[CAPTURE_MOMENTS];
};

_Static_assert(sizeof(struct capture_list) == sizeof(struct capture_step), "they share an array");

/* Lists are only ever added, each before its function's sleds go on. */
struct capture_table {
	/* A hash table of indexes of `items`, or 0. A search starts at the function id. */
	uint32_t places[CAPTURE_PLACES];
	union {
		struct capture_list list;
		struct capture_step step;
	} items[CAPTURE_STEP_LIMIT];
};

/* The place that holds the function's list, or else a free one. */
static ALWAYS_INLINE uint32_t capture_place(const struct capture_table *table, uint32_t function)
{
	uint32_t place = function % CAPTURE_PLACES;
	for (uint32_t left = CAPTURE_PLACES; left; left--, place = (place + 1) % CAPTURE_PLACES) {
		uint32_t index = load_acquire(&table->places[place]);
		if (!index || index >= CAPTURE_STEP_LIMIT ||
		    table->items[index].list.function == function)
			break;
	}
	return place;
}
