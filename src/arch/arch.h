/* What Fluoro knows of each CPU's machine code: how to recognise a sled, what to patch it with, and
 * where a jump goes. Each CPU's sleds.c fills in one struct arch_ops. It only reads and computes
 * bytes, so any host can test any CPU's. The runtime links its own CPU's table, so all of it must
 * be safe in a signal handler. */
#pragma once

#include "format/sled.h"

/* The bytes from `address` to the end of the code that holds it. */
struct code {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

enum jump_kind {
	JUMP_NONE,
	JUMP_DIRECT,   /* to `target` */
	JUMP_SLOT,     /* to the address stored at `target` */
	JUMP_COMPUTED, /* through a register; `target` is its number, where one holds it */
};

struct jump {
	enum jump_kind kind;
	bool conditional;
	uint64_t target;
};

/* What the code says about a sled. */
struct sled_shape {
	enum sled_kind kind;
	struct jump jump; /* of a tail call */
};

enum { PATCH_SIZE_LIMIT = 72 };

/* The sled's bytes with tracing on. The first `head_size` are the switch: one aligned store
 * turns the sled on or off, and the rest is written while it is off. */
struct patch {
	uint8_t on[PATCH_SIZE_LIMIT], off[4];
	uint8_t size, head_size;
};

/* Something that clang gets wrong on a CPU when it adds sleds. */
struct compiler_bug {
	const char *effect;       /* NULL ends a list */
	const char *flags[2];     /* that avoid it */
	bool needs_fixed_address; /* so the flags are of no use for a library */
	/* Optional ways to detect it: a test of one function's sleds, or the name prefix of a
	 * helper that affected functions jump to in order to return. */
	bool (*shows_in)(const struct sled *sleds, size_t count);
	const char *return_helper;
};

enum reference_kind { REFERENCE_JUMP, REFERENCE_INDIRECT_JUMP, REFERENCE_ADDRESS, REFERENCE_CALL };

typedef void reference_visitor(void *context, enum reference_kind kind, uint64_t from, uint64_t to);

#define REACH_ANYWHERE UINT64_MAX

/* A CPU whose sleds are only read has no plan_patch and no decode_stub. */
struct arch_ops {
	const char *name;
	const char *triple;      /* as Debian spells it */
	const char *cpu_pattern; /* matches the first part of any spelling */
	uint16_t elf_machine;
	struct sled_layout layout;
	/* A relocation's r_info starts with the symbol's 32 bits, in either byte order. */
	bool symbol_leads_relocation;
	/* A function cannot be patched if code of its own comes before its entry sled. The first
	 * of `bugs` is then the cause. */
	bool entry_must_lead;
	/* How far a patched sled can call. */
	uint64_t reach;
	/* If not 0: how far one that is no event's can call an island, by a slower way. It may
	 * arrive at the island's first jump instead. An address can be computed from that far too.
	 */
	uint64_t long_reach;
	/* How far port_sled_key is into an entry sled. */
	uint8_t site_origin;
	const struct compiler_bug *bugs; /* may be NULL */
	/* False if the bytes are no sled of that kind, whether off or patched by us. */
	bool (*decode)(struct code code, enum sled_kind map_kind, struct sled_shape *out);
	void (*plan_patch)(struct code code, const struct sled_shape *shape, uint32_t tag,
			   uint64_t trampoline, struct patch *out);
	/* Whether the function that starts here has an entry sled, and whether that is on. */
	bool (*find_entry)(struct code function, bool *on);
	/* The jump that this code makes at once, as a PLT stub does. */
	struct jump (*decode_stub)(struct code code);
	/* The stack that a function's prologue reserves, as far as the code tells. */
	uint32_t (*frame_size)(struct code function);
	/* Optional, for a 64-bit little-endian CPU: visits every jump, and every use of an address
	 * other than by a call. It may find some that are not there. */
	void (*scan)(struct code code, bool fixed_address, reference_visitor *visit, void *context);
	/* For a CPU with a struct rewrite_ops: makes an encoded distance longer by `change`. `kind`
	 * is a fixup_kind of format/plan.h. */
	void (*relocate)(uint8_t *field, unsigned kind, int64_t change);
};

extern const struct arch_ops arch_x86_64, arch_aarch64, arch_arm, arch_riscv32, arch_riscv64,
	arch_ppc64le, arch_mips, arch_mipsel, arch_mips64, arch_mips64el, arch_s390x,
	arch_loongarch64, arch_hexagon;

/* NULL for a CPU that has no port. For the tools only. */
const struct arch_ops *arch_for_elf(uint16_t elf_machine, struct sled_layout layout);
const struct arch_ops *arch_for_triple(const char *triple);
