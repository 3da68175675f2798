/* What attaching to a running process needs to know of the CPU. A port gives it in attach.c. */
#pragma once

#include "format/common.h"

/* A thread's general registers, as PTRACE_GETREGSET gives them. */
struct cpu_state {
	uint64_t words[64];
};

enum { CALL_ARGUMENTS = 6, CALL_FRAME_LIMIT = 512, DWARF_REGISTER_LIMIT = 64 };

/* What a stub needs in order to put a thread back as it was. */
struct call_frame {
	uint64_t address;
	size_t size;
	uint64_t words[CALL_FRAME_LIMIT / sizeof(uint64_t)];
};

struct remote_call {
	uint64_t function; /* or 0 for a system call */
	long number;
	uint64_t arguments[CALL_ARGUMENTS];
};

enum relocation_kind {
	RELOCATION_UNKNOWN,
	RELOCATION_RELATIVE,
	RELOCATION_SYMBOL,
	RELOCATION_THREAD, /* an offset from the thread pointer */
};

struct attach_ops {
	/* Position-independent code that makes one call, and then a system call whose end is at
	 * `stub_marker`. Left to go on from there, as it is if the recorder dies, it restores the
	 * signal mask and the registers from its frame. NULL if this CPU cannot be attached to. */
	const uint8_t *stub;
	size_t stub_size, stub_marker;
	size_t state_size;
	/* Bytes at a fixed distance from every thread's pointer that glibc never uses. */
	int64_t spare_tls_offset;
	size_t spare_tls_size;
	enum relocation_kind (*relocation)(uint32_t type);

	uint64_t *(*pc)(struct cpu_state *state);
	/* The one that the thread was stopped in, or -1. */
	long (*system_call)(const struct cpu_state *state);
	/* If being stopped has failed it with EINTR, makes the kernel try it again and returns
	 * true. */
	bool (*retry_system_call)(struct cpu_state *state);
	void (*make_frame)(const struct cpu_state *state, uint64_t signal_mask,
			   struct call_frame *out);
	void (*start_call)(struct cpu_state *state, uint64_t stub, const struct call_frame *frame,
			   const struct remote_call *call);
	uint64_t (*result)(const struct cpu_state *at_marker);

	/* Returns how many, in the order of their numbers. */
	unsigned (*dwarf_registers)(const struct cpu_state *state,
				    uint64_t out[DWARF_REGISTER_LIMIT]);
	unsigned dwarf_sp;
	/* How far below its caller's stack pointer a function is entered. */
	unsigned call_size;
};

extern const struct attach_ops attach_port;
