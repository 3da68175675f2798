/* A layout gives the names and types of the values that one function's capture list records. It is
 * stored in a CHUNK_LAYOUTS, as docs/trace-format.md describes: a list of items, such as a
 * parameter, each with a shape. A shape takes values from the payload in order. */
#pragma once

enum {
	LAYOUT_ITEM_LIMIT = 64,
	LAYOUT_SIZE_LIMIT = 1 << 20,
	SHAPE_DEPTH_LIMIT = 8,
};

enum item_role {
	ITEM_ARGUMENT,
	ITEM_LATE_ARGUMENT, /* an expression over the result, and so read at the return */
	ITEM_RESULT,
	ITEM_ROLES
};

/* A number of over 64 bits takes two values, the low half first. */
enum shape_kind {
	SHAPE_UNKNOWN, /* takes none */
	SHAPE_SIGNED,
	SHAPE_UNSIGNED,
	SHAPE_HEX,
	SHAPE_BOOLEAN,
	SHAPE_FLOAT,     /* IEEE 754 of 32, 64 or 128 bits, or the x87's 80 */
	SHAPE_CHARACTER, /* a Unicode code point */
	SHAPE_STRING,
	/* A register of no known type. It is signed, and a small negative int is taken for one. */
	SHAPE_WORD_OR_INT,
	/* These two have a list of names for their values. */
	SHAPE_SIGNED_ENUM,
	SHAPE_UNSIGNED_ENUM,
	/* These have members. */
	SHAPE_STRUCT,
	SHAPE_ARRAY,
	SHAPE_CHARS, /* an array of bytes that is shown as a C string */
	SHAPE_KINDS
};

/* Comes before each member, and after the last. */
enum member_mark { MEMBERS_END, MEMBER_FOLLOWS, MEMBERS_CUT };
