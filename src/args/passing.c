#include "args/passing.h"

/* Bounds the work on a type that is huge, or damaged so that it holds itself. */
enum { VISIT_LIMIT = 1 << 16 };

struct flattening {
	struct type_table *types;
	struct abi_type abi;
	unsigned visits;
	bool unknown, has_variants;
};

static bool is_user_provided(Dwarf_Die *method)
{
	return !dwarf_hasattr(method, DW_AT_artificial) && !dwarf_hasattr(method, DW_AT_deleted) &&
	       die_number(method, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class;
}

/* Whether it is a copy or move constructor. An instance of a template is neither. */
static bool is_copy_constructor(struct type_table *types, struct type *record, Dwarf_Die *method)
{
	const char *name = dwarf_diename(method), *class = dwarf_diename(&record->die);
	unsigned count = 0;
	bool takes_own_class = false;
	if (!class || strlen(name) != strcspn(class, "<") ||
	    strncmp(name, class, strlen(name)) != 0)
		return false;
	die_each_child (child, method) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter ||
		    dwarf_hasattr(child, DW_AT_artificial))
			continue;
		struct type *type = type_of(types, child);
		takes_own_class = type->kind == TYPE_REFERENCE &&
				  type_target(types, type)->die.addr == record->die.addr;
		count++;
	}
	return count == 1 && takes_own_class;
}

/* GCC does not say how a class is passed, so this applies the C++ ABI's rule to its methods. */
static bool needs_own_address(struct type_table *types, struct type *record)
{
	unsigned copiers = 0, deleted = 0;
	die_each_child (method, &record->die) {
		if (dwarf_tag(method) != DW_TAG_subprogram || !dwarf_diename(method))
			continue;
		bool copies = is_copy_constructor(types, record, method);
		if (die_number(method, DW_AT_virtuality, 0) ||
		    ((copies || *dwarf_diename(method) == '~') && is_user_provided(method)))
			return true;
		copiers += copies;
		deleted += copies && dwarf_hasattr(method, DW_AT_deleted);
	}
	return record->has_virtual_base || (copiers && deleted == copiers);
}

static void add_scalar(struct flattening *f, struct abi_scalar scalar)
{
	if (f->abi.count < ABI_SCALAR_LIMIT)
		f->abi.scalars[f->abi.count] = scalar;
	f->abi.count++;
}

static uint32_t flatten(struct flattening *f, struct type *type, uint64_t offset, int depth);

static uint32_t flatten_member(struct flattening *f, const struct member *member, uint64_t offset,
			       int depth, bool *packed)
{
	offset += member->bit_offset / 8;
	if (member->bits) {
		add_scalar(f, (struct abi_scalar){ offset,
						   (member->bit_offset % 8 + member->bits + 7) / 8,
						   SCALAR_INTEGER });
		return (uint32_t)member->type->size;
	}
	uint32_t alignment = flatten(f, member->type, offset, depth + 1);
	*packed |= member->bit_offset / 8 % alignment != 0;
	return alignment;
}

static uint32_t flatten_record(struct flattening *f, struct type *type, uint64_t offset, int depth)
{
	uint64_t stated = die_number(&type->die, DW_AT_calling_convention, 0);
	bool was_by_reference = f->abi.by_reference, packed = false;
	uint32_t alignment = 1;
	if (type->text.is_assumed) {
		f->abi.by_reference = true;
		return sizeof(uint64_t);
	}
	f->unknown |= type->is_declaration;
	f->has_variants |= type->has_variants;
	vec_each (member, &type->members) {
		uint32_t own = flatten_member(f, member, offset, depth, &packed);
		alignment = MAX(alignment, own);
	}
	if (stated)
		f->abi.by_reference = was_by_reference || stated == DW_CC_pass_by_reference;
	else if (needs_own_address(f->types, type))
		f->abi.by_reference = true;
	/* DWARF does not say that a record is packed, but its offsets or its size may show it. */
	if (packed || type->size % alignment)
		alignment = 1;
	uint32_t stated_alignment = (uint32_t)die_number(&type->die, DW_AT_alignment, 1);
	return MAX(alignment, stated_alignment);
}

/* Lists the scalars of a value at that offset, and returns its alignment. */
static uint32_t flatten(struct flattening *f, struct type *type, uint64_t offset, int depth)
{
	type_complete(f->types, type);
	f->unknown |=
		type->kind == TYPE_OPAQUE || depth == DIE_DEPTH_LIMIT || ++f->visits > VISIT_LIMIT;
	if (type->kind == TYPE_OPAQUE || depth == DIE_DEPTH_LIMIT || f->visits > VISIT_LIMIT)
		return 1;
	if (type->kind == TYPE_RECORD)
		return flatten_record(f, type, offset, depth);
	if (type->kind == TYPE_ARRAY && !type->is_vector) {
		uint32_t alignment = 1;
		for (uint64_t i = 0; i < type->count && (!i || f->abi.count <= ABI_SCALAR_LIMIT);
		     i++)
			alignment = flatten(f, type->target, offset + i * type->target->size,
					    depth + 1);
		return alignment;
	}
	if (!type->size)
		return 1;
	add_scalar(f, (struct abi_scalar){ offset, type->size,
					   type->is_vector            ? SCALAR_VECTOR
					   : type->kind != TYPE_FLOAT ? SCALAR_INTEGER
					   : type->is_long_double     ? SCALAR_LONG_DOUBLE
								      : SCALAR_FLOAT });
	f->abi.misaligned |= offset % type->size != 0;
	return (uint32_t)MIN(type->size, 64);
}

/* False if the type does not decide how it is passed. */
static bool describe(struct passing *passing, struct type *type, struct flattening *out)
{
	*out = (struct flattening){ .types = passing->types };
	out->abi.alignment = flatten(out, type, 0, 0);
	out->abi.size = type->size;
	out->abi.is_record = type->kind == TYPE_RECORD;
	passing->state.lost |= out->unknown && !out->abi.by_reference;
	return !out->unknown || out->abi.by_reference;
}

/* Rust passes a value of one or two scalars as that many arguments, and one of over 16 bytes by
 * reference. It has changed how it passes any other. */
static bool is_rust_scalars(const struct flattening *f, const struct type *type)
{
	return !f->has_variants && !type->is_union && f->abi.count <= 2 &&
	       (type->kind != TYPE_ARRAY || !f->abi.count) && f->abi.size <= 16;
}

static struct abi_type scalar_alone(struct abi_scalar scalar)
{
	return (struct abi_type){ .size = scalar.size,
				  .alignment = (uint32_t)scalar.size,
				  .count = 1,
				  .scalars = { { 0, scalar.size, scalar.class } } };
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(((const struct abi_scalar *)left)->offset,
		       ((const struct abi_scalar *)right)->offset);
}

static struct place rust_parameter(struct passing *passing, struct type *type, struct flattening *f)
{
	struct abi_type *abi = &f->abi;
	if (!is_rust_scalars(f, type)) {
		/* An enum around a 128-bit integer is a pair too. */
		passing->state.lost |= abi->size <= 16 || (abi->size <= 32 && abi->alignment >= 16);
		abi->by_reference = true;
		return passing->convention->place_parameter(&passing->state, abi);
	}
	struct place whole = { 0 };
	qsort(abi->scalars, abi->count, sizeof *abi->scalars, compare_offsets);
	for (uint32_t i = 0; i < abi->count; i++) {
		struct abi_type alone = scalar_alone(abi->scalars[i]);
		struct place place = passing->convention->place_parameter(&passing->state, &alone);
		for (struct place_part *part = place.parts; part < place.parts + place.count;
		     part++) {
			part->offset += abi->scalars[i].offset;
			part->size = MIN(part->size, alone.size);
			place_add(&whole, *part);
		}
	}
	return whole;
}

static struct place rust_result(struct passing *passing, struct type *type, struct flattening *f)
{
	struct abi_type *abi = &f->abi;
	struct abi_scalar *scalars = abi->scalars;
	abi->by_reference = abi->size > 16;
	if (abi->by_reference || (is_rust_scalars(f, type) && abi->count < 2))
		return passing->convention->place_result(&passing->state, abi);
	if (!is_rust_scalars(f, type) || scalars[0].class != scalars[1].class)
		return (struct place){ 0 };
	/* Each of a pair has a register to itself, as in a struct of two words. */
	struct abi_type words = { .size = 16, .alignment = 8, .is_record = true, .count = 2 };
	qsort(scalars, 2, sizeof *scalars, compare_offsets);
	for (uint64_t i = 0; i < 2; i++)
		words.scalars[i] = (struct abi_scalar){ 8 * i, 8, scalars[i].class };
	struct place place = passing->convention->place_result(&passing->state, &words);
	for (uint32_t i = 0; i < place.count; i++) {
		place.parts[i].offset = scalars[i].offset;
		place.parts[i].size = scalars[i].size;
	}
	return place;
}

struct place passing_result(struct passing *passing, struct type *type)
{
	struct flattening f;
	if (type->kind == TYPE_VOID || !describe(passing, type, &f))
		return (struct place){ 0 };
	return passing->is_rust ? rust_result(passing, type, &f)
				: passing->convention->place_result(&passing->state, &f.abi);
}

struct place passing_parameter(struct passing *passing, struct type *type)
{
	struct flattening f;
	if (!describe(passing, type, &f))
		return (struct place){ 0 };
	return passing->is_rust ? rust_parameter(passing, type, &f)
				: passing->convention->place_parameter(&passing->state, &f.abi);
}
