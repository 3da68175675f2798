/* The types of one binary, read from its DWARF as far as they are needed. Typedefs and qualifiers
 * are looked through. A type lives as long as its table, and no function here returns NULL. */
#pragma once

#include "args/definitions.h"

enum type_kind {
	TYPE_VOID,
	TYPE_OPAQUE, /* Fluoro cannot show it; its size is 0 if that is unknown too */
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_BOOLEAN,
	TYPE_CHARACTER, /* Rust's */
	TYPE_FLOAT,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY, /* a complex number is one of two parts */
	TYPE_RECORD,
	TYPE_UNTYPED, /* a register, where there is no debug information */
};

/* How a record that stands for a string holds it. */
enum text_form {
	TEXT_NONE,
	TEXT_COUNTED,    /* a pointer and a length */
	TEXT_TERMINATED, /* a pointer alone */
	TEXT_LIBCXX,     /* libc++'s std::string, which holds a short one in itself */
};

struct member {
	const char *name; /* NULL for a base class, or for an anonymous struct or union */
	struct type *type;
	uint64_t bit_offset;
	uint32_t bits; /* of a bit field, and otherwise 0 */
	bool is_base;
};

struct type {
	enum type_kind kind;
	const char *name; /* may be NULL */
	uint64_t size;
	Dwarf_Die die;
	struct type *target; /* of an array; type_target gives that of a pointer too */
	uint64_t count;      /* of an array; 0 if it is open */
	bool is_signed;      /* of an enum */
	bool is_char, is_long_double, is_vector, is_union;

	/* Of a record, after type_complete: */
	bool completed;
	bool is_declaration; /* no definition was found */
	bool has_variants;   /* it is an enum of Rust's, and its members are not listed */
	bool has_virtual_base;
	VEC(struct member) members;
	struct {
		enum text_form form;
		uint64_t pointer, length; /* offsets */
		bool is_assumed;          /* from the library's ABI, and not from the members */
	} text;
};

/* Set `dwarf` and zero the rest. */
struct type_table {
	Dwarf *dwarf;
	struct map by_die;
	VEC(struct type *) all;
	struct definitions definitions;
};

extern struct type type_untyped;

/* The type that the entry's DW_AT_type names. */
struct type *type_of(struct type_table *table, Dwarf_Die *die);
struct type *type_target(struct type_table *table, struct type *type);
/* Reads a record's size and members, from another unit if need be. Returns `type`. */
struct type *type_complete(struct type_table *table, struct type *type);
/* Looks in base classes and anonymous members too. The offset is from the start of `record`. */
bool type_find_member(struct type_table *table, struct type *record, const char *name,
		      struct member *out);
/* For messages, such as "int" or "a pointer". */
const char *type_describe(const struct type *type);
void type_table_free(struct type_table *table);
