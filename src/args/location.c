#include "args/location.h"

#include <string.h>

/* The operations of one piece of a value. */
struct piece_ops {
	Dwarf_Attribute *attribute;
	Dwarf_Op *first, *end;
};

static void add_constant_bytes(struct place *place, Dwarf_Block block, uint64_t offset)
{
	for (size_t at = 0; at < block.length; at += 8) {
		uint8_t word[8] = { 0 };
		size_t size = MIN(sizeof word, block.length - at);
		memcpy(word, block.data + at, size);
		place_add(place,
			  (struct place_part){ PART_CONSTANT, false, (int64_t)load_le64(word),
					       offset + at, .size = size });
	}
}

static bool read_register(const struct location_context *context, const Dwarf_Op *op,
			  struct place_part *out)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return context->convention->from_dwarf(op->atom - (unsigned)DW_OP_reg0, out);
	return (op->atom == DW_OP_regx || op->atom == DW_OP_regval_type ||
		op->atom == DW_OP_GNU_regval_type) &&
	       context->convention->from_dwarf(op->number, out);
}

static bool read_literal(const Dwarf_Op *op, uint64_t *out)
{
	bool is_short = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
	*out = is_short ? op->atom - (unsigned)DW_OP_lit0 : op->number;
	return is_short || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

/* Reads an operation that puts a register's content or a constant on DWARF's stack. */
static bool read_operand(const struct location_context *context, struct piece_ops piece,
			 struct place_part *out)
{
	const Dwarf_Op *op = piece.first;
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Addr address = op->number;
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return !op->number &&
		       context->convention->from_dwarf(op->atom - (unsigned)DW_OP_breg0, out);
	if (op->atom == DW_OP_entry_value || op->atom == DW_OP_GNU_entry_value)
		return !dwarf_getlocation_attr(piece.attribute, op, &inner) &&
		       !dwarf_getlocation(&inner, &ops, &count) && count == 1 &&
		       read_register(context, ops, out);
	if (op->atom == DW_OP_addr ||
	    ((op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index) &&
	     !dwarf_getlocation_attr(piece.attribute, op, &inner) &&
	     !dwarf_formaddr(&inner, &address))) {
		out->kind = PART_ADDRESS;
		out->number = (int64_t)(address + context->bias);
		return address;
	}
	out->kind = PART_CONSTANT;
	return read_literal(op, (uint64_t *)&out->number);
}

/* LLVM has a bool as one bit, so any conversion keeps a single byte. */
static bool conversion_keeps(Dwarf_Attribute *attribute, const Dwarf_Op *op, uint64_t size)
{
	Dwarf_Die type;
	if ((op->atom != DW_OP_convert && op->atom != DW_OP_GNU_convert) ||
	    dwarf_getlocation_die(attribute, op, &type))
		return false;
	return die_number(&type, DW_AT_encoding, 0) != DW_ATE_float &&
	       (size == 1 || die_number(&type, DW_AT_byte_size, 0) >= size);
}

/* Whether the operations only cut the part's bytes out of a register. Sets how many they skip. */
static bool only_cuts(struct piece_ops ops, struct place_part *part)
{
	for (const Dwarf_Op *op = ops.first; op < ops.end; op++) {
		uint64_t number,
			wanted = part->size < 8 ? (UINT64_C(1) << part->size * 8) - 1 : UINT64_MAX;
		if (conversion_keeps(ops.attribute, op, part->size))
			continue;
		if (!read_literal(op, &number) || ++op == ops.end)
			return false;
		if (op == ops.first + 1 && op->atom == DW_OP_shr && part->kind == PART_GENERAL &&
		    number < 64 && number % 8 == 0)
			part->skipped = (uint8_t)(number / 8);
		else if (op->atom != DW_OP_and ||
			 (~number & wanted && (part->size > 1 || number != 1)))
			return false;
	}
	return true;
}

static void read_piece(const struct location_context *context, struct piece_ops piece,
		       struct place_part part, struct place *out)
{
	const Dwarf_Op *op = piece.first;
	Dwarf_Block block;
	bool alone = op + 1 == piece.end, found;
	if (op->atom == DW_OP_implicit_value) {
		if (!dwarf_getlocation_implicit_value(piece.attribute, op, &block))
			add_constant_bytes(out, block, part.offset);
		return;
	}
	const struct frame_base *base = &context->frame_base;
	if (op->atom == DW_OP_fbreg || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
					op->atom - (unsigned)DW_OP_breg0 == base->dwarf_register)) {
		part.kind = PART_STACK;
		part.number = (int64_t)op->number - base->distance;
		part.indirect = op + 2 == piece.end && op[1].atom == DW_OP_deref;
		bool is_loaded = op + 2 < piece.end && piece.end[-1].atom == DW_OP_stack_value &&
				 (op[1].atom == DW_OP_deref || op[1].atom == DW_OP_deref_size) &&
				 only_cuts((struct piece_ops){ piece.attribute, piece.first + 2,
							       piece.end - 1 },
					   &part);
		found = base->known && part.number >= 0 && (alone || part.indirect || is_loaded);
	} else if (piece.end[-1].atom == DW_OP_stack_value) {
		found = !alone && read_operand(context, piece, &part) &&
			only_cuts((struct piece_ops){ piece.attribute, piece.first + 1,
						      piece.end - 1 },
				  &part);
	} else if (!(found = alone && read_register(context, op, &part))) {
		part.indirect = true;
		found = alone && read_operand(context, piece, &part) && part.kind == PART_GENERAL;
	}
	if (found)
		place_add(out, part);
}

static uint64_t byte_mask(uint64_t offset, uint64_t size)
{
	return offset >= 64 ? 0 : (size >= 64 ? UINT64_MAX : (UINT64_C(1) << size) - 1) << offset;
}

/* Returns a mask of the bytes that the expression describes. */
static uint64_t read_expression(const struct location_context *context, struct piece_ops all,
				uint64_t size, struct place *out)
{
	uint64_t described = 0, offset = 0;
	for (Dwarf_Op *first = all.first, *end; first < all.end; first = end + 1) {
		for (end = first; end < all.end && end->atom != DW_OP_piece; end++)
			if (end->atom == DW_OP_bit_piece)
				return described | byte_mask(offset, size);
		struct place_part part = { .offset = offset,
					   .size = end < all.end ? end->number : size };
		if (first < end) {
			read_piece(context, (struct piece_ops){ all.attribute, first, end }, part,
				   out);
			described |= byte_mask(offset, part.size);
		}
		offset += part.size;
	}
	return described;
}

static struct place read_constant(Dwarf_Attribute *attribute, uint64_t size)
{
	struct place place = { 0 };
	Dwarf_Block block;
	Dwarf_Word number;
	if (!dwarf_formblock(attribute, &block))
		add_constant_bytes(&place, block, 0);
	else if (!dwarf_formudata(attribute, &number))
		place_add(&place, (struct place_part){ PART_CONSTANT, false, (int64_t)number, 0,
						       .size = MIN(size, 8) });
	return place;
}

static bool is_constant(const struct place *place)
{
	for (uint32_t i = 0; i < place->count; i++)
		if (place->parts[i].kind != PART_CONSTANT && place->parts[i].kind != PART_ADDRESS)
			return false;
	return place->count;
}

struct entry_location location_at_entry(const struct location_context *context,
					Dwarf_Die *parameter, uint64_t size)
{
	struct entry_location found = { .kind = LOCATION_NONE };
	Dwarf_Attribute attribute;
	if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
		return (struct entry_location){ LOCATION_CONSTANT, read_constant(&attribute, size),
						UINT64_MAX };
	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return found;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;) {
		struct place place = { 0 };
		found.described |= read_expression(
			context, (struct piece_ops){ &attribute, ops, ops + count }, size, &place);
		/* A cold part of the function can lie before its entry. */
		bool at_entry = start <= context->entry_end && end >= context->entry;
		if (count && at_entry &&
		    (found.kind == LOCATION_NONE || found.kind == LOCATION_LATER)) {
			found.kind = is_constant(&place) ? LOCATION_CONSTANT : LOCATION_AT_ENTRY;
			found.place = place;
		} else if (count && found.kind == LOCATION_NONE) {
			found.kind = LOCATION_LATER;
		}
	}
	return found;
}
