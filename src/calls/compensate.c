#include "calls/compensate.h"

#include "trace/call_site.h"

/* A clock that moves in coarse steps makes some intervals shorter than an event costs, and others
 * longer. The cost that a short interval cannot cover becomes a debt, paid by later intervals that
 * end in the same event. A debt holds this many times the cost of an event, or the resolution, at
 * most. */
enum { DEBT_LIMIT = 8 };

static bool is_note(const struct batch *batch, const struct event *event, unsigned type)
{
	return event->kind == EVENT_NOTE && (unsigned)batch->notes[event->function].type == type;
}

static bool has_no_time(const struct batch *batch, const struct event *event)
{
	return event->kind == EVENT_TAIL || event->kind == EVENT_TAIL_WATCHED || batch->inherited ||
	       is_note(batch, event, NOTE_SITE);
}

struct batch compensate_batch(struct compensator *c, const struct engine *engine,
			      const struct batch *batch)
{
	const struct thread_state *state = &engine->threads.items[batch->thread];
	const uint64_t cost = engine->trace->probe_ps;
	uint64_t previous = state->last_time ? state->last_time : batch->events->time;
	const uint64_t debt_limit = MIN(
		(cost + MIN(engine->trace->options.resolution, UINT32_MAX) * 1000) * DEBT_LIMIT +
			1000,
		UINT32_MAX);
	uint64_t saved = state->saved;
	struct batch out = *batch;
	vec_reserve(&c->events, batch->count);
	vec_extend(&c->debts, 2 * engine->open_counts.count + 1);
	out.events = c->events.items;
	out.horizon = 0;
	for (size_t i = 0; i < batch->count; previous = batch->events[i++].time) {
		struct event event = batch->events[i];
		if (i && is_note(batch, &event, NOTE_BUSY_END) &&
		    is_note(batch, &batch->events[i - 1], NOTE_BUSY_BEGIN)) {
			saved += event.time - previous;
		} else if (!has_no_time(batch, &event) && event.time >= previous) {
			uint32_t *debt =
				&c->debts.items[!event_has_function(&event)
							? 0
							: 2 * (size_t)event.function + 1 +
								  (event.kind == EVENT_ENTRY)];
			/* The way through a return stub costs about as much as one more event. */
			uint64_t owed = *debt + (event.kind == EVENT_RETURN ? 2 * cost : cost),
				 taken = MIN(owed / 1000, event.time - previous);
			*debt = (uint32_t)MIN(owed - taken * 1000, debt_limit);
			saved += taken;
		}
		event.time -= saved;
		c->events.items[i] = event;
		if (batch->events[i].time <= batch->horizon)
			out.horizon = event.time;
	}
	return out;
}

void compensate_commit(const struct compensator *c, struct engine *engine,
		       const struct batch *batch, size_t count)
{
	struct thread_state *state = &engine->threads.items[batch->thread];
	if (!count)
		return;
	state->last_time = batch->events[count - 1].time;
	state->saved = state->last_time - c->events.items[count - 1].time;
}

void compensate_free(struct compensator *c)
{
	vec_free(&c->events);
	vec_free(&c->debts);
}
