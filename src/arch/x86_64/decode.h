/* The decoding half of x86-64's struct rewrite_ops, which is built on Zydis. */
#pragma once

#include <Zydis/Decoder.h>

#include "arch/rewrite.h"

/* Gives the length, the mnemonic and the raw fields. */
bool x86_decode_fields(struct code code, ZydisDecodedInstruction *out);
bool x86_is_rip_relative(const ZydisDecodedInstruction *fields);

bool x86_decode_instruction(struct code code, struct instruction *out);
struct jump_source x86_trace_jump(struct code jump, const struct code *earlier, size_t count);
enum value_use x86_use_of_load(struct code load, struct code later);
