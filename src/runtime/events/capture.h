/* Records arguments and results, by running the recorder's capture lists (format/capture.h).
 *
 * A function that ends in a tail call has no exit of its own: its result exists only when the last
 * call of the chain returns. Until then the thread awaits an exit at that stack pointer, and
 * EPOCH_AWAITING sends it to the general path. A result in memory is awaited too, if its address is
 * known only at the entry. Safe in a signal handler. */
#pragma once

#include "arch/port.h"
#include "format/capture.h"
#include "runtime/process.h"

/* NULL if the function has none. */
static ALWAYS_INLINE const struct capture_list *capture_list_of(uint32_t function)
{
	const struct capture_table *table = load_relaxed(&process.captures);
	if (likely(!table))
		return NULL;
	uint32_t index = load_relaxed(&table->places[capture_place(table, function)]);
	return index && index < CAPTURE_STEP_LIMIT ? &table->items[index].list : NULL;
}

enum capture_need { NEEDS_NO_CAPTURE, NEEDS_REGISTERS, NEEDS_GENERAL_PATH };

/* Of a sled with this tag. NEEDS_REGISTERS is what the capture trampolines can record. */
enum capture_need capture_need_of(uint32_t tag);
/* Records an entry, exit, tail call or return, with the values that are due. The thread must be
 * ready, and `tag` is final. */
void capture_record(const struct registers *registers, uint32_t tag);
