#include "args/types.h"

#include "args/text_types.h"

enum { POINTER_SIZE = 8 };

struct type type_untyped = { .kind = TYPE_UNTYPED, .size = POINTER_SIZE, .target = &type_untyped };
static struct type type_void = { .kind = TYPE_VOID, .name = "void" };

static struct type *read_type(struct type_table *table, Dwarf_Die *owner, int depth);

static struct type *add_type(struct type_table *table, struct type type)
{
	vec_push(&table->all, xmemdup(&type, sizeof type, sizeof type));
	return *vec_last(&table->all);
}

static void read_base_type(struct type_table *table, struct type *type)
{
	const char *name = type->name ? type->name : "";
	uint64_t encoding = die_number(&type->die, DW_AT_encoding, 0);
	type->is_char = !strcmp(name, "char") && type->size == 1;
	type->is_long_double = strstr(name, "long double") || strstr(name, "Float64x");
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) {
		type->kind = TYPE_SIGNED;
	} else if (encoding == DW_ATE_UTF && !strcmp(name, "char")) {
		type->kind = TYPE_CHARACTER;
	} else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
		   encoding == DW_ATE_UTF) {
		type->kind = TYPE_UNSIGNED;
	} else if (encoding == DW_ATE_boolean || encoding == DW_ATE_float) {
		type->kind = encoding == DW_ATE_float ? TYPE_FLOAT : TYPE_BOOLEAN;
	} else if (encoding == DW_ATE_complex_float) {
		/* clang calls each of them just "complex". */
		type->kind = TYPE_ARRAY;
		type->count = 2;
		type->target =
			add_type(table, (struct type){ TYPE_FLOAT, .size = type->size / 2,
						       .is_long_double = !strstr(name, "128") &&
									 type->size == 32 });
	}
}

/* Makes an array of arrays for each dimension after the first. */
static void read_dimensions(struct type_table *table, struct type *array, Dwarf_Die *dimension,
			    struct type *element, int depth)
{
	array->kind = TYPE_ARRAY;
	array->count = die_number(dimension, DW_AT_count,
				  die_number(dimension, DW_AT_upper_bound, UINT64_MAX) + 1);
	array->target = element;
	if (depth < DIE_DEPTH_LIMIT && !dwarf_siblingof(dimension, dimension)) {
		array->target = add_type(table, (struct type){ 0 });
		read_dimensions(table, array->target, dimension, element, depth + 1);
	}
	array->size = array->count * type_complete(table, array->target)->size;
}

static void read_enum(struct type_table *table, struct type *type, int depth)
{
	const struct type *underlying = read_type(table, &type->die, depth + 1);
	type->kind = TYPE_ENUM;
	type->size = type->size ? type->size : underlying->size;
	type->is_signed = underlying->kind != TYPE_UNSIGNED && underlying->kind != TYPE_BOOLEAN;
}

static void read_kind(struct type_table *table, struct type *type, int depth)
{
	Dwarf_Die *die = &type->die, other;
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		read_base_type(table, type);
		break;
	case DW_TAG_enumeration_type:
		read_enum(table, type, depth);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_unspecified_type: /* nullptr_t */
		type->kind = type->name && *type->name == '&' ? TYPE_REFERENCE : TYPE_POINTER;
		type->size = POINTER_SIZE;
		break;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type->kind = TYPE_REFERENCE;
		type->size = POINTER_SIZE;
		break;
	case DW_TAG_ptr_to_member_type:
		type->kind = TYPE_SIGNED;
		type->size = POINTER_SIZE;
		if (!die_follow(die, DW_AT_type, &other) ||
		    dwarf_tag(&other) != DW_TAG_subroutine_type)
			break;
		/* A method's address, and what to add to `this`. */
		*type = (struct type){ TYPE_ARRAY, .size = 2 * type->size, .count = 2,
				       .target = add_type(table, *type) };
		break;
	case DW_TAG_array_type:
		if (!dwarf_child(die, &other))
			read_dimensions(table, type, &other, read_type(table, die, depth + 1),
					depth);
		type->is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
		break;
	default:
		type->kind = die_is_record(die) ? TYPE_RECORD : TYPE_OPAQUE;
		type->is_union = dwarf_tag(die) == DW_TAG_union_type;
	}
}

static bool is_alias(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

static struct type *read_type(struct type_table *table, Dwarf_Die *owner, int depth)
{
	Dwarf_Die die = *owner;
	const char *alias = NULL;
	do {
		if (!die_follow(&die, DW_AT_type, &die))
			return &type_void;
		die_follow(&die, DW_AT_signature, &die);
		alias = dwarf_diename(&die) ? dwarf_diename(&die) : alias;
	} while (is_alias(&die) && ++depth < DIE_DEPTH_LIMIT);
	struct type *type = map_get_pointer(&table->by_die, (uintptr_t)die.addr);
	if (type)
		return type;
	type = add_type(table, (struct type){ TYPE_OPAQUE, is_alias(&die) ? NULL : alias,
					      die_number(&die, DW_AT_byte_size, 0), .die = die });
	map_put(&table->by_die, (uintptr_t)die.addr, (uintptr_t)type);
	if (depth < DIE_DEPTH_LIMIT)
		read_kind(table, type, depth);
	return type;
}

struct type *type_of(struct type_table *table, Dwarf_Die *die)
{
	return read_type(table, die, 0);
}

struct type *type_target(struct type_table *table, struct type *type)
{
	if (!type->target)
		type->target = type_of(table, &type->die);
	return type->target;
}

/* DWARF 2 has an expression for it. So has a virtual base, whose offset is not fixed. */
static bool read_byte_offset(Dwarf_Die *die, uint64_t *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;
	*out = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_getlocation(&attribute, &steps, &count) || count != 1 ||
	    steps->atom != DW_OP_plus_uconst)
		return !dwarf_formudata(&attribute, out);
	*out = steps->number;
	return true;
}

static void add_member(struct type_table *table, struct type *record, Dwarf_Die *die)
{
	uint64_t offset;
	if (die_number(die, DW_AT_virtuality, 0) || !read_byte_offset(die, &offset)) {
		record->has_virtual_base = true;
		return;
	}
	struct member member = { dwarf_diename(die), type_of(table, die),
				 die_number(die, DW_AT_data_bit_offset, offset * 8),
				 (uint32_t)die_number(die, DW_AT_bit_size, 0),
				 dwarf_tag(die) == DW_TAG_inheritance };
	/* The older form counts from the most significant bit of a storage unit. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member.bit_offset += die_number(die, DW_AT_byte_size, member.type->size) * 8 -
				     die_number(die, DW_AT_bit_offset, 0) - member.bits;
	vec_push(&record->members, member);
}

struct type *type_complete(struct type_table *table, struct type *type)
{
	if (type->kind != TYPE_RECORD || type->completed)
		return type;
	type->completed = true;
	type->is_declaration = !dwarf_hasattr(&type->die, DW_AT_byte_size);
	if (text_type_assume(type) && type->is_declaration)
		return type;
	if (type->is_declaration)
		type->is_declaration = !definitions_find(&table->definitions, table->dwarf,
							 &type->die, &type->die);
	type->size = die_number(&type->die, DW_AT_byte_size, 0);
	die_each_child (child, &type->die) {
		int tag = dwarf_tag(child);
		type->has_variants |= tag == DW_TAG_variant_part;
		if (tag == DW_TAG_inheritance ||
		    (tag == DW_TAG_member && !dwarf_hasattr(child, DW_AT_declaration)))
			add_member(table, type, child);
	}
	text_type_recognise(table, type);
	return type;
}

static bool find_member(struct type_table *table, struct type *record, const char *name, int depth,
			struct member *out)
{
	vec_each (member, &type_complete(table, record)->members) {
		if (member->name && !strcmp(member->name, name)) {
			*out = *member;
			return true;
		}
	}
	vec_each (member, &record->members) {
		if (!member->name && depth < DIE_DEPTH_LIMIT &&
		    find_member(table, member->type, name, depth + 1, out)) {
			out->bit_offset += member->bit_offset;
			return true;
		}
	}
	return false;
}

bool type_find_member(struct type_table *table, struct type *record, const char *name,
		      struct member *out)
{
	return find_member(table, record, name, 0, out);
}

const char *type_describe(const struct type *type)
{
	switch (type->kind) {
	case TYPE_POINTER:
		return "a pointer";
	case TYPE_ARRAY:
		return "an array";
	case TYPE_UNTYPED:
		return "of no known type";
	default:
		return type->name ? type->name : "of an unnamed type";
	}
}

void type_table_free(struct type_table *table)
{
	vec_each (type, &table->all) {
		vec_free(&(*type)->members);
		free(*type);
	}
	vec_free(&table->all);
	map_free(&table->by_die);
	definitions_free(&table->definitions);
}
