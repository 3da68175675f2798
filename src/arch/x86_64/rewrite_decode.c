#include "arch/x86_64/decode.h"

enum { RBX = 3, RSP = 4, RBP = 5, R12 = 12, MODE_REGISTER = 3, RM_SIB = 4, RM_RIP = 5 };

static ZydisDecoder make_decoder(bool minimal)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, minimal);
	return decoder;
}

bool x86_decode_fields(struct code code, ZydisDecodedInstruction *out)
{
	static _Thread_local ZydisDecoder decoder;
	if (!decoder.decoder_mode[ZYDIS_DECODER_MODE_MINIMAL])
		decoder = make_decoder(true);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, out));
}

static bool has_memory_operand(const ZydisDecodedInstruction *fields)
{
	return fields->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
	       fields->raw.modrm.mod != MODE_REGISTER;
}

bool x86_is_rip_relative(const ZydisDecodedInstruction *fields)
{
	return has_memory_operand(fields) && !fields->raw.modrm.mod &&
	       fields->raw.modrm.rm == RM_RIP;
}

static bool is_based_on_rsp(const ZydisDecodedInstruction *fields)
{
	return has_memory_operand(fields) && fields->raw.modrm.rm == RM_SIB &&
	       fields->raw.sib.base == RSP && !fields->raw.rex.B;
}

/* Whether a prefix changes the address in a way that the trampolines do not follow. */
static bool has_odd_prefix(const ZydisDecodedInstruction *fields)
{
	for (size_t i = 0; i < fields->raw.prefix_count; i++)
		if (fields->raw.prefixes[i].value >= 0x64 && fields->raw.prefixes[i].value <= 0x67)
			return true;
	return false;
}

static bool is_conditional_jump(const ZydisDecodedInstruction *fields)
{
	return fields->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       ((fields->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && fields->opcode >> 4 == 7) ||
		(fields->opcode_map == ZYDIS_OPCODE_MAP_0F && fields->opcode >> 4 == 8));
}

/* Conditional moves and sets. */
static bool has_condition(const ZydisDecodedInstruction *fields)
{
	return fields->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       fields->opcode_map == ZYDIS_OPCODE_MAP_0F &&
	       (fields->opcode >> 4 == 4 || fields->opcode >> 4 == 9);
}

/* The number of the register in ModRM's r/m or reg field, or -1 for memory. */
static int rm_register(const ZydisDecodedInstruction *fields)
{
	return fields->raw.modrm.mod == MODE_REGISTER
		       ? fields->raw.rex.B << 3 | fields->raw.modrm.rm
		       : -1;
}

static int reg_register(const ZydisDecodedInstruction *fields)
{
	return fields->raw.rex.R << 3 | fields->raw.modrm.reg;
}

/* Compilers keep an old stack pointer in one of the registers that calls preserve. */
static bool is_saved(int number)
{
	return number == RBX || number == RBP || number >= R12;
}

static uint16_t traits_of_move(const ZydisDecodedInstruction *fields)
{
	int rm = rm_register(fields), reg = reg_register(fields);
	bool replaces = (fields->opcode == 0x89 && rm == RSP && !is_saved(reg)) ||
			(fields->opcode == 0x8b && reg == RSP && !is_saved(rm)) ||
			(fields->opcode == 0x87 && (reg == RSP || rm == RSP));
	return IGNORES_FLAGS | (replaces ? REPLACES_STACK : 0);
}

static uint16_t traits_of_arithmetic(const ZydisDecodedInstruction *fields)
{
	if (rm_register(fields) != RSP || !fields->raw.rex.W)
		return 0;
	bool adds = (fields->mnemonic == ZYDIS_MNEMONIC_ADD) == (fields->raw.imm[0].value.s >= 0);
	return adds ? SHRINKS_STACK : GROWS_STACK;
}

static uint16_t traits_of(const ZydisDecodedInstruction *fields)
{
	switch (fields->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_XCHG:
		return traits_of_move(fields);
	case ZYDIS_MNEMONIC_LEA:
		return IGNORES_FLAGS;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return traits_of_arithmetic(fields);
	case ZYDIS_MNEMONIC_PUSH:
		return IGNORES_FLAGS | GROWS_STACK;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_LEAVE:
		return IGNORES_FLAGS | SHRINKS_STACK;
	case ZYDIS_MNEMONIC_NOP:
		return IGNORES_FLAGS | IS_PADDING;
	case ZYDIS_MNEMONIC_INT3:
		return IS_IMMOVABLE | IS_PADDING;
	case ZYDIS_MNEMONIC_ENDBR64:
		return IGNORES_FLAGS | IS_IMMOVABLE | IS_LANDING;
	case ZYDIS_MNEMONIC_ADC:
	case ZYDIS_MNEMONIC_SBB:
	case ZYDIS_MNEMONIC_ADCX:
	case ZYDIS_MNEMONIC_ADOX:
	case ZYDIS_MNEMONIC_RCL:
	case ZYDIS_MNEMONIC_RCR:
	case ZYDIS_MNEMONIC_CMC:
	case ZYDIS_MNEMONIC_LAHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return READS_FLAGS;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return MAY_FAULT;
	/* A thread may wait in these, or a handler may look for them. */
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
		return IS_IMMOVABLE;
	default:
		return has_condition(fields) ? READS_FLAGS : 0;
	}
}

static void read_operand(const ZydisDecodedInstruction *fields, struct instruction *out)
{
	if (out->traits & IS_PADDING)
		return;
	if (x86_is_rip_relative(fields)) {
		out->operand = out->address + out->size + (uint64_t)fields->raw.disp.value;
		out->traits |= fields->mnemonic == ZYDIS_MNEMONIC_LEA ? TAKES_ADDRESS : USES_MEMORY;
		out->traits |= fields->address_width == 64 ? 0 : IS_IMMOVABLE;
	} else if (fields->raw.imm[0].size >= 32 && !fields->raw.imm[0].is_relative) {
		out->operand = fields->raw.imm[0].value.u;
		out->traits |= HAS_CONSTANT;
	} else if (fields->raw.disp.size >= 32) {
		out->operand = (uint64_t)fields->raw.disp.value;
		out->traits |= HAS_CONSTANT;
	}
	if (has_memory_operand(fields) && fields->mnemonic != ZYDIS_MNEMONIC_LEA &&
	    !is_based_on_rsp(fields))
		out->traits |= MAY_FAULT;
	if (fields->raw.disp.value < 0 && is_based_on_rsp(fields))
		out->traits |= USES_RED_ZONE;
}

static void read_flow(const ZydisDecodedInstruction *fields, struct instruction *out)
{
	enum { OP_RET = 0xc3, FAR_CALL = 3, FAR_JUMP = 5 };
	bool is_direct = fields->raw.imm[0].is_relative;
	if (is_direct)
		out->operand = out->address + out->size + fields->raw.imm[0].value.u;
	switch (fields->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
		out->flow = fields->mnemonic == ZYDIS_MNEMONIC_CALL ? FLOW_CALL : FLOW_JUMP;
		if (is_direct)
			return;
		out->traits |= IS_INDIRECT;
		if (has_odd_prefix(fields) || fields->raw.modrm.reg == FAR_CALL ||
		    fields->raw.modrm.reg == FAR_JUMP ||
		    (out->flow == FLOW_CALL &&
		     (is_based_on_rsp(fields) || rm_register(fields) == RSP)))
			out->traits |= IS_IMMOVABLE;
		return;
	case ZYDIS_MNEMONIC_RET:
		out->flow = FLOW_RETURN;
		out->traits |=
			fields->opcode == OP_RET && !has_odd_prefix(fields) ? 0 : IS_IMMOVABLE;
		return;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_IRETQ:
		out->flow = FLOW_STOP;
		out->traits |= IS_IMMOVABLE;
		return;
	default:
		if (!is_direct)
			return;
		/* The others are loop, jrcxz and xbegin. */
		out->flow = FLOW_BRANCH;
		out->traits |= is_conditional_jump(fields) ? READS_FLAGS : IS_IMMOVABLE;
	}
}

bool x86_decode_instruction(struct code code, struct instruction *out)
{
	ZydisDecodedInstruction fields;
	if (!x86_decode_fields(code, &fields))
		return false;
	*out = (struct instruction){ .address = code.address,
				     .size = fields.length,
				     .traits = traits_of(&fields) };
	read_operand(&fields, out);
	read_flow(&fields, out);
	return true;
}

struct full_instruction {
	ZydisDecodedInstruction fields;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_fully(struct code code, struct full_instruction *out)
{
	ZydisDecoder decoder = make_decoder(false);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &out->fields,
						   out->operands));
}

static ZydisRegister whole(ZydisRegister part)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static bool changes(const struct full_instruction *instruction, ZydisRegister wanted)
{
	for (size_t i = 0; i < instruction->fields.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    whole(operand->reg.value) == wanted)
			return true;
	}
	return false;
}

static struct jump_source source_in_memory(const ZydisDecodedOperand *operand)
{
	if (operand->mem.index == ZYDIS_REGISTER_NONE)
		return (struct jump_source){ SOURCE_POINTER, 0 };
	return (struct jump_source){ SOURCE_ARRAY, operand->mem.base == ZYDIS_REGISTER_NONE
							   ? (uint64_t)operand->mem.disp.value
							   : 0 };
}

struct jump_source x86_trace_jump(struct code jump, const struct code *earlier, size_t count)
{
	const struct jump_source unknown = { SOURCE_UNKNOWN, 0 };
	struct full_instruction at;
	if (!decode_fully(jump, &at))
		return unknown;
	if (at.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return source_in_memory(&at.operands[0]);
	ZydisRegister holder = at.operands[0].reg.value;
	for (size_t i = 0; i < count && decode_fully(earlier[i], &at); i++) {
		const ZydisDecodedOperand *from = &at.operands[1];
		ZydisMnemonic mnemonic = at.fields.mnemonic;
		if (mnemonic == ZYDIS_MNEMONIC_CALL && holder == ZYDIS_REGISTER_RAX)
			return (struct jump_source){ SOURCE_POINTER, 0 };
		if (!changes(&at, holder))
			continue;
		if ((mnemonic == ZYDIS_MNEMONIC_ADD &&
		     from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) ||
		    (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.index != ZYDIS_REGISTER_NONE))
			return (struct jump_source){ SOURCE_SUM, 0 };
		if (mnemonic != ZYDIS_MNEMONIC_MOV || from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return unknown;
		if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return source_in_memory(from);
		holder = whole(from->reg.value);
	}
	return unknown;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && whole(operand->reg.value) == wanted;
}

static enum value_use use_of_operands(const struct full_instruction *at, ZydisRegister holder)
{
	if (at->fields.mnemonic == ZYDIS_MNEMONIC_XOR && at->fields.operand_width >= 32 &&
	    is_register(&at->operands[0], holder) && is_register(&at->operands[1], holder))
		return VALUE_GONE;
	enum value_use use = VALUE_KEPT;
	for (size_t i = 0; i < at->fields.operand_count; i++) {
		const ZydisDecodedOperand *operand = &at->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (whole(operand->mem.base) == holder || whole(operand->mem.index) == holder))
			return VALUE_ESCAPES;
		if (!is_register(operand, holder))
			continue;
		if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE)
			return VALUE_ESCAPES;
		/* What is left after a write to its low byte is no address any more. */
		use = VALUE_GONE;
	}
	return use;
}

enum value_use x86_use_of_load(struct code load, struct code later)
{
	enum { OP_LOAD = 0x8b };
	struct full_instruction first, at;
	if (!decode_fully(load, &first) || !decode_fully(later, &at) ||
	    first.fields.mnemonic != ZYDIS_MNEMONIC_MOV || first.fields.opcode != OP_LOAD ||
	    first.fields.operand_width != 64 || first.fields.raw.prefix_count != 1)
		return VALUE_ESCAPES;
	ZydisRegister holder = first.operands[0].reg.value;
	bool is_call = at.fields.mnemonic == ZYDIS_MNEMONIC_CALL;
	bool is_kept = is_saved(ZydisRegisterGetId(holder));
	if ((is_call || at.fields.mnemonic == ZYDIS_MNEMONIC_JMP) &&
	    is_register(at.operands, holder))
		return is_call && is_kept ? VALUE_KEPT : VALUE_GONE;
	if (at.fields.mnemonic == ZYDIS_MNEMONIC_RET || (is_call && !is_kept))
		return VALUE_ESCAPES;
	return at.fields.mnemonic == ZYDIS_MNEMONIC_NOP ? VALUE_KEPT : use_of_operands(&at, holder);
}
