/* Keeps what was done to the recording until it is written. */
#pragma once

#include "record/session/objects.h"

struct journal {
	struct objects *objects;
	VEC(struct control_event) unwritten;
	VEC(struct control_event) offs; /* the latest pauses and drops */
};

void journal_add(struct journal *journal, struct control_event fact);
void journal_write(struct journal *journal);
/* Maps each function id to the last time before `ticks` that it went off, and 0 to that of the
 * process. */
struct map journal_last_offs(const struct journal *journal, uint32_t process, uint64_t ticks);
void journal_free(struct journal *journal);
