/* The part of x86-64's struct convention that looks at machine code, which is built on Zydis. */
#include <Zydis/Register.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/sleds.h"

void x86_scan_calls(struct code code, reference_visitor *visit, void *context)
{
	for (size_t end = X86_CALL_SIZE; end <= code.size; end++)
		if (code.bytes[end - X86_CALL_SIZE] == 0xe8)
			visit(context, REFERENCE_CALL, code.address + end,
			      code.address + end +
				      (uint64_t)(int32_t)load_le32(code.bytes + end - 4));
}

static bool is_part_of(ZydisRegister name, ZydisRegister whole)
{
	return name && ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) == whole;
}

/* Many instructions name a register as a source, and yet do not depend on what it held: those that
 * clear it, and those that write a part of a vector. So only plain arithmetic counts. */
static bool updates(const ZydisDecodedInstruction *fields, const ZydisDecodedOperand *operands)
{
	static const uint16_t arithmetic[] = {
		ZYDIS_MNEMONIC_ADD,   ZYDIS_MNEMONIC_IMUL,  ZYDIS_MNEMONIC_SHL,
		ZYDIS_MNEMONIC_SHR,   ZYDIS_MNEMONIC_SAR,   ZYDIS_MNEMONIC_INC,
		ZYDIS_MNEMONIC_DEC,   ZYDIS_MNEMONIC_NEG,   ZYDIS_MNEMONIC_NOT,
		ZYDIS_MNEMONIC_ADDSD, ZYDIS_MNEMONIC_ADDSS, ZYDIS_MNEMONIC_MULSD,
		ZYDIS_MNEMONIC_MULSS, ZYDIS_MNEMONIC_SUBSD, ZYDIS_MNEMONIC_SUBSS,
		ZYDIS_MNEMONIC_DIVSD, ZYDIS_MNEMONIC_DIVSS, ZYDIS_MNEMONIC_ADC,
	};
	for (size_t i = 0; i < COUNT_OF(arithmetic); i++)
		if (fields->mnemonic == arithmetic[i])
			return true;
	if (fields->mnemonic != ZYDIS_MNEMONIC_AND && fields->mnemonic != ZYDIS_MNEMONIC_OR &&
	    fields->mnemonic != ZYDIS_MNEMONIC_XOR && fields->mnemonic != ZYDIS_MNEMONIC_SUB &&
	    fields->mnemonic != ZYDIS_MNEMONIC_SBB)
		return false;
	return operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	       (operands[1].imm.value.s != 0 && operands[1].imm.value.s != -1);
}

/* As in "xor %eax, %eax", and the vector instructions that take their upper part from a source. */
static bool ignores_sources(const ZydisDecodedInstruction *fields,
			    const ZydisDecodedOperand *operands)
{
	static const uint16_t reading[] = { ZYDIS_MNEMONIC_TEST,     ZYDIS_MNEMONIC_MOV,
					    ZYDIS_MNEMONIC_ADD,      ZYDIS_MNEMONIC_IMUL,
					    ZYDIS_MNEMONIC_ADDSD,    ZYDIS_MNEMONIC_MULSD,
					    ZYDIS_MNEMONIC_CVTSS2SD, ZYDIS_MNEMONIC_CVTSD2SS,
					    ZYDIS_MNEMONIC_UCOMISS,  ZYDIS_MNEMONIC_UCOMISD };
	if (fields->operand_count_visible >= 3)
		return fields->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	for (size_t i = 0; i < COUNT_OF(reading); i++)
		if (fields->mnemonic == reading[i])
			return false;
	return fields->operand_count_visible == 2 &&
	       operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value;
}

enum register_use x86_use_of_register(struct code code, const struct place_part *part)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction fields;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisRegister whole = (ZydisRegister)((part->kind == PART_GENERAL ? ZYDIS_REGISTER_RAX
									  : ZYDIS_REGISTER_ZMM0) +
					      part->number);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if ((part->kind == PART_VECTOR && part->number == X86_X87_TOP) ||
	    !ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &fields, operands)))
		return REGISTER_WRITTEN;
	/* Any register may be pushed just to align the stack. */
	if (fields.mnemonic == ZYDIS_MNEMONIC_NOP || fields.mnemonic == ZYDIS_MNEMONIC_PUSH)
		return REGISTER_UNUSED;
	bool read = false, written = false;
	for (const ZydisDecodedOperand *it = operands; it < operands + fields.operand_count; it++) {
		if (it->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			read |= is_part_of(it->mem.base, whole) || is_part_of(it->mem.index, whole);
		} else if (it->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			   is_part_of(it->reg.value, whole)) {
			bool writes = it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
			written |= writes;
			read |= it->actions & ZYDIS_OPERAND_ACTION_READ &&
				!ignores_sources(&fields, operands) &&
				(!writes || updates(&fields, operands));
		}
	}
	return written ? (read ? REGISTER_UPDATED : REGISTER_WRITTEN)
	       : read  ? REGISTER_READ
		       : REGISTER_UNUSED;
}
