/* The decoding parts of x86-64's struct rewrite_ops and struct convention, which are built on
 * Zydis. */
#pragma once

#include <Zydis/Decoder.h>

#include "arch/convention.h"
#include "arch/rewrite.h"

/* Gives the length, the mnemonic and the raw fields. */
bool x86_decode_fields(struct code code, ZydisDecodedInstruction *out);
bool x86_is_rip_relative(const ZydisDecodedInstruction *fields);

bool x86_decode_instruction(struct code code, struct instruction *out);
struct jump_source x86_trace_jump(struct code jump, const struct code *earlier, size_t count);
enum value_use x86_use_of_load(struct code load, struct code later);

void x86_scan_calls(struct code code, reference_visitor *visit, void *context);
enum register_use x86_use_of_register(struct code code, const struct place_part *part);
