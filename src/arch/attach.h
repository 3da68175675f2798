/* What the recorder needs to know of the CPU in order to attach: the registers of a stopped thread,
 * and how to make that thread call a function and then carry on. A port provides it in attach.c, or
 * else links common/no_attach.c. */
#pragma once

#include "format/common.h"

enum {
	SPIN_SIZE_LIMIT = 4,
	CALL_ARGUMENTS = 6,
	CALL_FRAME_LIMIT = 5120,
	DWARF_REGISTER_LIMIT = 64
};
enum { VECTOR_STATE_LIMIT = 9216 };

/* The system call that a thread is blocked in, as /proc gives it. `sp` is 0 if there is none. */
struct blocked_call {
	long number;
	uint64_t arguments[CALL_ARGUMENTS], sp, pc;
};

struct cpu_state {
	uint64_t words[64];       /* the general registers, as PTRACE_GETREGSET gives them */
	uint64_t thread_pointer;  /* if the port has a `pointer_regset` */
	struct blocked_call seen; /* just before the thread was stopped */
};

/* What PTRACE_GETREGSET gives for one of a port's `vector_regsets`. */
struct vector_state {
	unsigned regset;
	size_t size;
	uint8_t bytes[VECTOR_STATE_LIMIT];
};

/* What a stub needs in order to put a thread back as it was. */
struct call_frame {
	uint64_t address;
	size_t size;
	uint64_t words[CALL_FRAME_LIMIT / sizeof(uint64_t)];
};

struct remote_call {
	uint64_t function; /* or 0 for a system call */
	long number;
	uint64_t arguments[CALL_ARGUMENTS]; /* a function gets all but the last */
	uint64_t stack; /* the aligned top of the stack that a function runs on */
};

enum relocation_kind {
	RELOCATION_UNKNOWN,
	RELOCATION_RELATIVE,
	RELOCATION_SYMBOL,
	RELOCATION_THREAD, /* an offset from the thread pointer */
};

struct attach_ops {
	/* Position-independent code that makes the call, and then a system call that ends at
	 * `stub_marker`, where the recorder stops it. If the recorder has died, it runs on and
	 * restores the signal mask and registers by itself. NULL if attaching is unsupported. */
	const uint8_t *stub;
	size_t stub_size, stub_marker;
	size_t state_size;
	unsigned pointer_regset; /* holds the thread pointer, unless the general registers do */
	/* If a system call can change vector registers: the first of these that exists holds them.
	 */
	unsigned vector_regsets[2];
	/* A thread that is stopped in a system call is put back before the call's instruction. */
	bool rewinds_calls;
	bool has_link_register;
	uint64_t signature_bits; /* of a saved return address */
	/* An instruction that jumps to itself. */
	uint8_t spin[SPIN_SIZE_LIMIT];
	size_t spin_size;
	/* glibc's descriptor of a thread ends at the thread pointer, or else starts there. */
	bool descriptor_precedes;
	/* Bytes in that descriptor that glibc never uses. */
	int64_t spare_tls_offset;
	size_t spare_tls_size;
	enum relocation_kind (*relocation)(uint32_t type);

	uint64_t *(*pc)(struct cpu_state *state);
	uint64_t (*thread_pointer)(const struct cpu_state *state);
	/* The number of the system call that the thread was stopped in, or -1. */
	long (*system_call)(const struct cpu_state *state);
	/* If stopping made that call fail with EINTR, has it restarted and returns true. */
	bool (*retry_system_call)(struct cpu_state *state);
	void (*make_frame)(const struct cpu_state *state, const struct vector_state *vectors,
			   uint64_t signal_mask, struct call_frame *out);
	void (*start_call)(struct cpu_state *state, uint64_t stub, const struct call_frame *frame,
			   const struct remote_call *call);
	uint64_t (*result)(const struct cpu_state *at_marker);

	/* Lists the registers in the order of their DWARF numbers, and returns how many. */
	unsigned (*dwarf_registers)(const struct cpu_state *state,
				    uint64_t out[DWARF_REGISTER_LIMIT]);
	unsigned dwarf_sp;
};

extern const struct attach_ops attach_port;
