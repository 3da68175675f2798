#include "args/shapes.h"

#include "format/layout.h"

enum { ENUMERATOR_LIMIT = 4096, MEMBER_LIMIT = 32 };

static void write_value(struct shape_writer *w, struct operand operand, int depth);

static void put_name(byte_vec *shape, const char *name)
{
	bytes_append(shape, name ? name : "", (name ? strlen(name) : 0) + 1);
}

static void write_unknown(struct shape_writer *w)
{
	bytes_append_varint(&w->shape, SHAPE_UNKNOWN);
}

static bool write_number(struct shape_writer *w, struct operand operand, enum shape_kind kind,
			 uint32_t bits)
{
	step_vec *steps = w->steps.steps;
	size_t before = steps->count;
	for (uint32_t done = 0; done < bits || !done; done += 64) {
		if (bits > 128 || !operand_read(&w->steps, operand_part(operand, NULL, done, 0),
						MIN(bits - done, 64), VARIABLE_NUMBER)) {
			steps->count = before;
			write_unknown(w);
			return false;
		}
		vec_last(steps)->records = true;
	}
	w->numbers += bits > 64 ? 2 : 1;
	bytes_append_varint(&w->shape, kind);
	bytes_append_varint(&w->shape, bits);
	return true;
}

static void write_enumerators(struct shape_writer *w, struct type *type)
{
	byte_vec list = { 0 };
	size_t count = 0;
	die_each_child (child, &type->die) {
		if (dwarf_tag(child) != DW_TAG_enumerator || count == ENUMERATOR_LIMIT)
			continue;
		bytes_append_varint(&list,
				    zigzag((int64_t)die_number(child, DW_AT_const_value, 0)));
		put_name(&list, dwarf_diename(child));
		count++;
	}
	bytes_append_varint(&w->shape, count);
	bytes_append(&w->shape, list.items, list.count);
	vec_free(&list);
}

static enum shape_kind kind_for(enum value_form form, const struct type *type)
{
	static const uint8_t by_type[] = {
		[TYPE_SIGNED] = SHAPE_SIGNED,       [TYPE_UNSIGNED] = SHAPE_UNSIGNED,
		[TYPE_BOOLEAN] = SHAPE_BOOLEAN,     [TYPE_CHARACTER] = SHAPE_CHARACTER,
		[TYPE_FLOAT] = SHAPE_FLOAT,         [TYPE_ENUM] = SHAPE_UNSIGNED_ENUM,
		[TYPE_POINTER] = SHAPE_HEX,         [TYPE_REFERENCE] = SHAPE_HEX,
		[TYPE_UNTYPED] = SHAPE_WORD_OR_INT,
	};
	if (form == FORM_HEX)
		return SHAPE_HEX;
	if (form == FORM_FLOAT && type->kind == TYPE_UNTYPED)
		return SHAPE_FLOAT;
	if (form == FORM_UNSIGNED && type->kind != TYPE_FLOAT)
		return SHAPE_UNSIGNED;
	if (form == FORM_SIGNED && type->kind != TYPE_FLOAT && type->kind != TYPE_UNTYPED)
		return SHAPE_SIGNED;
	return type->kind == TYPE_ENUM && type->is_signed ? SHAPE_SIGNED_ENUM : by_type[type->kind];
}

static void write_scalar(struct shape_writer *w, struct operand operand)
{
	struct type *type = operand.type;
	enum shape_kind kind = kind_for(w->form, type);
	uint32_t bits = operand.bits ? operand.bits : (uint32_t)MIN(type->size, 32) * 8;
	if (type->is_long_double && type->kind == TYPE_FLOAT)
		bits = MIN(bits, w->convention->long_double_bits);
	else if (w->form_bits && type->kind != TYPE_FLOAT)
		bits = MIN(bits, w->form_bits);
	if (kind == SHAPE_WORD_OR_INT && w->form_bits)
		kind = SHAPE_SIGNED;
	if (kind == SHAPE_FLOAT && bits < 32)
		write_unknown(w);
	else if (write_number(w, operand, kind, bits) &&
		 (kind == SHAPE_SIGNED_ENUM || kind == SHAPE_UNSIGNED_ENUM))
		write_enumerators(w, type);
}

static void add_string_step(struct shape_writer *w, struct capture_step step)
{
	vec_push(w->steps.steps, step);
	bytes_append_varint(&w->shape, SHAPE_STRING);
	w->strings++;
}

static bool read_word(const struct shape_writer *w, struct operand record, uint64_t offset,
		      uint8_t variable)
{
	return operand_read(&w->steps, operand_part(record, NULL, (int64_t)offset * 8, 0), 64,
			    variable);
}

static void write_c_string(struct shape_writer *w, struct operand pointer, uint64_t offset)
{
	if (read_word(w, pointer, offset, VARIABLE_NUMBER))
		add_string_step(w,
				(struct capture_step){ CAPTURE_C_STRING, .from = VARIABLE_NUMBER });
	else
		write_unknown(w);
}

/* A long one is an odd capacity, a length and a pointer. A short one is twice its length in one
 * byte, and then its bytes. */
static bool read_libcxx_string(const struct shape_writer *w, struct operand string)
{
	if (string.place)
		return false;
	read_word(w, string, 16, VARIABLE_NUMBER);
	read_word(w, string, 8, VARIABLE_LENGTH);
	operand_read(&w->steps, string, 8, VARIABLE_FLAG);
	const struct capture_step steps[] = {
		{ CAPTURE_SKIP_IF_ODD, .from = VARIABLE_FLAG, .number = 2 },
		{ CAPTURE_ADD, VARIABLE_NUMBER, VARIABLE_BASE,
		  .operand = string.bit_offset / 8 + 1 },
		{ CAPTURE_ADD, VARIABLE_LENGTH, VARIABLE_FLAG, .right = 1 },
	};
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		vec_push(w->steps.steps, steps[i]);
	return true;
}

static void write_text(struct shape_writer *w, struct operand string)
{
	const struct type *type = string.type;
	if (type->text.form == TEXT_TERMINATED)
		write_c_string(w, string, type->text.pointer);
	else if (type->text.form == TEXT_LIBCXX
			 ? read_libcxx_string(w, string)
			 : read_word(w, string, type->text.pointer, VARIABLE_NUMBER) &&
				   read_word(w, string, type->text.length, VARIABLE_LENGTH))
		add_string_step(w, (struct capture_step){ CAPTURE_BYTES, VARIABLE_LENGTH,
							  .from = VARIABLE_NUMBER });
	else
		write_unknown(w);
}

/* NULL past the last. Empty base classes are left out. */
static const struct member *next_member(const struct shape_writer *w, const struct type *type,
					size_t *index)
{
	for (; *index < type->members.count; ++*index) {
		const struct member *member = &type->members.items[*index];
		const struct type *inner = type_complete(w->steps.types, member->type);
		if (!member->is_base || inner->members.count || inner->is_declaration)
			return member;
	}
	return NULL;
}

static void write_members(struct shape_writer *w, struct operand whole, enum shape_kind kind,
			  int depth)
{
	const struct type *type = whole.type;
	bool more;
	bytes_append_varint(&w->shape, kind);
	/* Only one member of a union is meant, so its pointers are not followed. */
	w->in_union += type->is_union;
	for (size_t i = 0;; i++) {
		const struct member *member =
			kind == SHAPE_STRUCT ? next_member(w, type, &i) : NULL;
		more = member || i < type->count;
		if (!more || i >= MEMBER_LIMIT || w->numbers + w->strings >= SHOWN_SCALAR_LIMIT ||
		    ++w->members > 4 * MEMBER_LIMIT)
			break;
		bytes_append_varint(&w->shape, MEMBER_FOLLOWS);
		put_name(&w->shape, member ? member->name : NULL);
		write_value(w,
			    member ? operand_part(whole, member->type, (int64_t)member->bit_offset,
						  member->bits)
				   : operand_part(whole, type->target,
						  (int64_t)(i * type->target->size * 8), 0),
			    depth + 1);
	}
	w->in_union -= type->is_union;
	bytes_append_varint(&w->shape, more || type->has_virtual_base ? MEMBERS_CUT : MEMBERS_END);
}

static bool shows_strings(const struct shape_writer *w)
{
	return (!w->form || w->form == FORM_STRING) && !w->in_union;
}

static void write_array(struct shape_writer *w, struct operand array, int depth)
{
	const struct type *type = array.type;
	bool is_text = shows_strings(w) && (type->target->is_char ||
					    (w->form == FORM_STRING && type->target->size == 1));
	if (!is_text || array.place)
		write_members(w, array, is_text ? SHAPE_CHARS : SHAPE_ARRAY, depth);
	else
		add_string_step(
			w, (struct capture_step){ CAPTURE_C_STRING, .from = VARIABLE_BASE,
						  .number = (uint16_t)MIN(type->count, UINT16_MAX),
						  .operand = array.bit_offset / 8 });
}

static bool is_c_string(struct shape_writer *w, struct type *type, int depth)
{
	if (w->form == FORM_STRING && !depth)
		return true;
	return type->kind == TYPE_POINTER && shows_strings(w) &&
	       type_target(w->steps.types, type)->is_char;
}

static void write_value(struct shape_writer *w, struct operand operand, int depth)
{
	struct type *type = type_complete(w->steps.types, operand.type);
	bool is_text = type->text.form && !w->in_union;
	if (type->kind <= TYPE_OPAQUE || depth == SHAPE_DEPTH_LIMIT ||
	    (!is_text && (type->is_declaration || type->has_variants)))
		write_unknown(w);
	else if (is_text)
		write_text(w, operand);
	else if (type->kind == TYPE_RECORD)
		write_members(w, operand, SHAPE_STRUCT, depth);
	else if (type->kind == TYPE_ARRAY)
		write_array(w, operand, depth);
	else if (is_c_string(w, type, depth))
		write_c_string(w, operand, 0);
	else
		write_scalar(w, operand);
}

bool shape_form_suits(enum value_form form, const struct type *type)
{
	if (type->kind == TYPE_UNTYPED || !form)
		return true;
	if (form == FORM_STRING)
		return type->text.form || type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY ||
		       (type->size == sizeof(uint64_t) &&
			(type->kind == TYPE_SIGNED || type->kind == TYPE_UNSIGNED));
	return form == FORM_HEX || (form == FORM_FLOAT) == (type->kind == TYPE_FLOAT);
}

void shape_write(struct shape_writer *w, struct operand operand)
{
	const struct place *place = operand.place;
	bool is_whole = operand.type->kind == TYPE_RECORD || operand.type->kind == TYPE_ARRAY;
	if (place && !place->count) {
		write_unknown(w);
		return;
	}
	if (is_whole && place && place->count == 1)
		operand_to_memory(&w->steps, &operand);
	write_value(w, operand, 0);
}
