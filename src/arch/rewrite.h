/* What the planner in sites/patch needs to know of a CPU in order to patch code that has no sleds:
 * how to decode any instruction, and how to write stubs and the detours that lead to them. A CPU
 * provides it in rewrite.c. It only computes bytes, so any host can plan for any such CPU. For the
 * tools only. */
#pragma once

#include "arch/arch.h"
#include "format/plan.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* conditional */
	/* The next instruction does not run after these. */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_STOP,
};

enum instruction_trait {
	IS_INDIRECT = 1 << 0,     /* a call or jump whose target is not in the instruction */
	IS_PADDING = 1 << 1,      /* of a kind that fills the gaps in code */
	IS_IMMOVABLE = 1 << 2,    /* it would not do the same in a stub */
	IS_LANDING = 1 << 3,      /* indirect branches must arrive at it, so it stays first */
	TAKES_ADDRESS = 1 << 4,   /* of `operand` */
	USES_MEMORY = 1 << 5,     /* at `operand` */
	HAS_CONSTANT = 1 << 6,    /* `operand`, which may be an address if the code is not PIC */
	READS_FLAGS = 1 << 7,     /* those that a sled does not preserve */
	IGNORES_FLAGS = 1 << 8,   /* certain to neither read nor change them */
	GROWS_STACK = 1 << 9,     /* by a push or by arithmetic */
	SHRINKS_STACK = 1 << 10,  /* likewise */
	REPLACES_STACK = 1 << 11, /* loads the stack pointer, other than with one that it saved */
	USES_RED_ZONE = 1 << 12,  /* memory below the stack pointer */
	MAY_FAULT = 1 << 13,      /* other than by overflowing the stack */
	TAKES_PAGE = 1 << 14, /* the high part of an address, which later instructions complete */
	STARTS_SWITCH = 1 << 15, /* takes the address that a table's offsets are added to */
};

struct instruction {
	uint64_t address;
	uint64_t operand; /* a direct branch's target, or as the traits say */
	uint8_t size, flow;
	uint16_t traits;
};

/* Where an indirect jump got its target. */
struct jump_source {
	enum {
		SOURCE_UNKNOWN,
		SOURCE_SUM,     /* a base plus an offset, as from a switch's table */
		SOURCE_ARRAY,   /* an element of an array of addresses */
		SOURCE_POINTER, /* any other load, or a function's result */
	} kind;
	uint64_t array; /* its address, if the instruction holds that */
};

/* What an instruction does with an address that an earlier one has loaded into a register. */
enum value_use {
	VALUE_KEPT,    /* nothing, or it calls it */
	VALUE_GONE,    /* it is not needed after this */
	VALUE_ESCAPES, /* anything else */
};

enum { SNIPPET_SIZE_LIMIT = 48, SNIPPET_REFERENCE_LIMIT = 2, PAGE_USE_LIMIT = 8 };

/* A little generated code. The caller sets `address` and zeroes the rest. */
struct snippet {
	uint64_t address;
	uint8_t bytes[SNIPPET_SIZE_LIMIT];
	uint8_t size;
	/* From this offset on, `pushed` bytes are on the stack that the original does not have
	 * there. */
	uint8_t pushed_from, pushed;
	/* The fields that hold a distance, for arch_ops.relocate. */
	uint8_t reference_count;
	struct snippet_reference {
		uint64_t target;
		uint8_t offset, kind;
		bool is_branch; /* a jump, which may as well go to a copy of its target */
	} references[SNIPPET_REFERENCE_LIMIT];
};

struct unwind_rules {
	uint8_t bytes[12], size;
};

struct rewrite_ops {
	const struct arch_ops *arch;
	/* The size of a jump that reaches a stub. A hop is a shorter jump, to one of those that is
	 * at most `hop_reach` away. Its size is 0 if the CPU has none. */
	uint8_t jump_size, hop_size;
	uint16_t hop_reach;
	/* One store can change running code within an aligned block of this size. */
	uint16_t atomic_block;
	bool detours_last;          /* the CPU forbids turning a running jump into anything else */
	uint8_t short_branch_reach; /* the branches that arch_ops.scan finds too many of */
	uint8_t sled_alignment;
	uint8_t table_entry_size; /* of a table of offsets */
	uint8_t call_size;        /* how much a call pushes */
	uint8_t dwarf_sp, dwarf_pc, dwarf_return;
	/* At a function's entry, and on the way from a sled to a trampoline. */
	struct unwind_rules entry_rules, island_rules;
	uint32_t relative_relocation, slot_relocations[2];

	bool (*decode)(struct code code, struct instruction *out);
	/* For TAKES_PAGE: lists instructions that complete the address, with that as their operand.
	 */
	size_t (*find_page_uses)(struct code load, struct instruction out[PAGE_USE_LIMIT]);
	/* Optional, if a sled changes registers that the ABI lets any call change on its way:
	 * whether the code from here on reads one of those before it sets it. Assembly may. */
	bool (*reads_scratch)(struct code code);
	/* `earlier` has the code of the instructions that run just before the jump, the last first.
	 */
	struct jump_source (*trace_jump)(struct code jump, const struct code *earlier,
					 size_t count);
	/* VALUE_ESCAPES too if `load` is not a plain load. */
	enum value_use (*use_of_load)(struct code load, struct code later);
	/* Where the entry at the start of `entry` leads, in a table of offsets from `base`. */
	uint64_t (*table_target)(struct code entry, uint64_t base);

	/* Each of these appends to the snippet. */
	void (*put_padding)(struct snippet *out, size_t size, bool is_run);
	/* An exit sled includes the return. A tail call's jump must follow its sled at once, and
	 * is `next`. */
	void (*put_sled)(struct snippet *out, enum sled_kind kind, struct code next);
	void (*put_jump)(struct snippet *out, uint64_t target);
	void (*put_hop)(struct snippet *out, uint64_t target);
	void (*put_jump_through)(struct snippet *out, uint64_t slot);
	/* Code that does what this instruction does. A call still returns to its old place. */
	void (*put_moved)(struct snippet *out, struct code code);
	/* The same for a call, jump or load that uses an import's slot, with `target` in place of
	 * what the slot holds. `in_place` code replaces the instruction where it stands, and is
	 * empty if it would not fit. */
	void (*put_bound)(struct snippet *out, struct code code, uint64_t target, bool in_place);
	/* These two end in a branch to their own start, for the caller to relocate. The first is
	 * taken if this conditional branch is not, and the second if the function, which has no
	 * frame, will return to `address`. That one keeps the registers that `next` needs. */
	void (*put_opposite_branch)(struct snippet *out, struct code branch);
	void (*put_return_test)(struct snippet *out, uint64_t address, struct code next);
	/* Optional. If this landing or return signs or checks the return address: code that takes
	 * the signature off, so that a sled sees none, or puts it on again. A moved return checks
	 * none. */
	void (*put_signature)(struct snippet *out, struct code code, bool removes);
};

extern const struct rewrite_ops rewrite_x86_64, rewrite_aarch64;

/* NULL if code for that CPU cannot be patched. */
const struct rewrite_ops *rewrite_for(const struct arch_ops *arch);
