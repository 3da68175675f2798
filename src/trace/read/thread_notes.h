/* Takes from the runtime's notes what describes threads and processes rather than calls: names,
 * command lines and exit statuses. The reader passes every note through here. */
#pragma once

#include "trace/trace.h"

void thread_notes_take(struct trace *trace, uint32_t thread, const struct note *note);
/* At the end: a process with no recorded ending called exec if a later one has its pid. */
void thread_notes_finish(struct trace *trace);

/* Notes that are kept for later, by a reader that must not change the trace. */
struct held_note {
	uint64_t time;
	uint32_t thread, order;
	struct note note; /* owns its data */
};

typedef VEC(struct held_note) held_note_vec;

/* Keeps a copy if the note is about a thread or process, and otherwise only counts it. */
void thread_notes_hold(held_note_vec *held, struct trace *trace, uint32_t thread, uint64_t time,
		       const struct note *note);
/* Takes them in the order of their times, and frees them. */
void thread_notes_take_held(struct trace *trace, held_note_vec *held);
