/* Decodes AArch64 code for the planner of arch/rewrite.h. The encoding is regular enough that an
 * instruction's class tells its registers, so no table of instructions is needed, and code for a
 * newer CPU decodes too. For the tools only. */
#pragma once

#include "arch/aarch64/sleds.h"
#include "arch/rewrite.h"

enum { A64_X16 = 16, A64_X17 = 17, A64_SP = 31 };

/* "adr" or "adrp" */
static inline bool a64_is_address(uint32_t word)
{
	return (word & 0x1f000000) == 0x10000000;
}

bool a64_decode_instruction(struct code code, struct instruction *out);
size_t a64_find_page_uses(struct code load, struct instruction out[PAGE_USE_LIMIT]);
bool a64_reads_scratch(struct code code);
struct jump_source a64_trace_jump(struct code jump, const struct code *earlier, size_t count);
enum value_use a64_use_of_load(struct code load, struct code later);
