/* Reads what the planner needs from .eh_frame: where each function or part of one lies, whether it
 * has a stack frame at a given instruction, and where exceptions land in it. libdw can answer the
 * second too, but it replays a function's rules for every question. */
#pragma once

#include "arch/rewrite.h"
#include "base/cursor.h"
#include "object/binary.h"

struct unwind_entry {
	uint64_t start, end;
	uint64_t handlers; /* the address of its table of landing pads, or 0 */
	struct cursor common_rules, rules;
	uint64_t code_factor;
	int64_t data_factor;
	bool is_signal_frame;
};

typedef VEC(struct unwind_entry) unwind_entry_vec;

/* In the section's order. What is damaged is left out. */
unwind_entry_vec unwind_entries_read(const struct binary *binary);

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_EMPTY,     /* the stack is as it was at the entry */
	FRAME_ON_SP,     /* there is a frame, and it is found from the stack pointer */
	FRAME_ELSEWHERE, /* from another register */
	FRAME_OUTERMOST, /* there is no caller */
};

enum { REMEMBERED_RULES_LIMIT = 16 };

struct frame_rule {
	uint64_t base_register, offset;
	bool has_no_caller;
};

struct frame_walk {
	const struct rewrite_ops *ops;
	const struct unwind_entry *entry;
	struct cursor rules;
	uint64_t next_row; /* the address from which the unread rules hold */
	struct frame_rule rule, remembered[REMEMBERED_RULES_LIMIT];
	size_t depth;
	bool lost;
};

/* `entry` may be NULL. */
void frame_walk_start(struct frame_walk *walk, const struct rewrite_ops *ops,
		      const struct unwind_entry *entry);
/* The addresses of one walk must not descend. */
enum frame_state frame_walk_to(struct frame_walk *walk, uint64_t address);

/* An exception that is thrown between `start` and `end` goes to `pad`. */
typedef void landing_visitor(void *context, uint64_t start, uint64_t end, uint64_t pad);

/* False if the table cannot be read. */
bool unwind_entry_landings(const struct binary *binary, const struct unwind_entry *entry,
			   landing_visitor *visit, void *context);
