/* One table per CPU. It only reads and computes bytes, so any host can test any port. The
 * runtime links its own CPU's table: every function here may run in a signal handler. */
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
	JUMP_COMPUTED, /* known only from the registers */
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

struct arch_ops {
	const char *name;
	uint16_t elf_machine;
	/* How far a patched sled can call. */
	uint64_t reach;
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
};

extern const struct arch_ops arch_x86_64;

/* NULL for a CPU that has no port. For the tools only. */
const struct arch_ops *arch_for_machine(uint16_t elf_machine);
