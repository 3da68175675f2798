#include "record/pipeline/live_engine.h"

struct thread_state *live_thread_state(struct live_engine *live, struct live_thread *thread,
				       const struct block_info *owner)
{
	if (!live->engine) {
		live->trace.catalog = &live->catalog;
		live->engine = engine_create(&live->trace, live->sink, &live->replay);
	}
	if (!thread->live) {
		thread->live = live;
		thread->number = live->free_threads.count
					 ? live->free_threads.items[--live->free_threads.count]
					 : (uint32_t)live->trace.threads.count;
		vec_extend(&live->trace.threads, (size_t)thread->number + 1);
		live->trace.threads.items[thread->number].process = owner->process;
	}
	return engine_thread(live->engine, thread->number);
}

/* The catalog holds only the functions that run. An id that was never given out counts as 0. */
static uint32_t index_of(struct live_engine *live, uint32_t id)
{
	if (likely(id < live->index_by_id.count && live->index_by_id.items[id]))
		return live->index_by_id.items[id] - 1;
	id = id <= live->objects->last_id ? id : 0;
	vec_extend(&live->index_by_id, (size_t)id + 1);
	if (!live->index_by_id.items[id]) {
		vec_push(&live->catalog.functions,
			 (struct function){ .address = id,
					    .frame_size = id ? live->objects->frame_sizes.items[id]
							     : 0 });
		live->index_by_id.items[id] = (uint32_t)live->catalog.functions.count;
	}
	return live->index_by_id.items[id] - 1;
}

/* The engine reads only a note's first words, unless the sink asks for marks. */
static uint32_t add_note(struct live_engine *live, const struct slot_run *run, uint32_t at)
{
	uint8_t *payload = live->payloads.items[live->notes.count];
	uint32_t size = run_note_payload(run, at, payload, vec_item_size(&live->payloads));
	vec_push(&live->notes,
		 (struct note){ tag_note_type(slot_tag(&run->slots[at])), size, payload });
	return (uint32_t)live->notes.count - 1;
}

bool live_decode(struct live_engine *live, struct live_thread *thread, const struct slot_run *run)
{
	if (run->position < thread->position)
		return false;
	live_thread_state(live, thread, run->owner);
	vec_reserve(&live->events, run->count);
	vec_reserve(&live->ranges, run->count);
	vec_reserve(&live->payloads, run->count);
	live->notes.count = 0;
	struct event *events = live->events.items;
	struct slot_range *ranges = live->ranges.items;
	uint64_t ticks = thread->ticks;
	size_t count = 0;
	for (uint32_t at = 0, sites = 0; at < run->count;) {
		const struct slot *slot = &run->slots[at];
		uint32_t tag = slot_tag(slot),
			 size = likely(tag_is_call(tag)) ? 1 : run_note_slots(run, at);
		if (size) {
			ticks = MAX(ticks + 1,
				    slot_ticks(slot) ? run_ticks_at(run, slot) : run->ticks);
			ranges[count] = (struct slot_range){ at - sites, size + sites };
			events[count++] = (struct event){
				.time = ticks,
				.sp = slot_sp(slot),
				.function = tag == TAG_RETURN  ? NO_FUNCTION
					    : tag_is_call(tag) ? index_of(live, tag_function(tag))
							       : add_note(live, run, at),
				.kind = tag == TAG_RETURN ? EVENT_RETURN
							  : (enum event_kind)tag_kind(tag)
			};
		}
		sites = tag_kind(tag) == TAG_SITE;
		at += MAX(size, 1);
	}
	/* Less than a block is missing when the rest of one waits behind a hole. That changes few
	 * calls, so it does not count as a gap. */
	live->batch = (struct batch){ .thread = thread->number,
				      .after_gap = run->position - thread->position > BLOCK_SLOTS,
				      .horizon = UINT64_MAX,
				      .events = events,
				      .count = count,
				      .notes = live->notes.items };
	thread->position = run->position + run->span;
	thread->ticks = ticks;
	return true;
}

void live_feed(struct live_engine *live)
{
	engine_feed(live->engine, &live->batch);
	if (!live->engine->over_limit)
		return;
	/* A recording may go on for months, so it forgets the open calls and carries on. */
	engine_destroy(live->engine);
	live->engine = engine_create(&live->trace, live->sink, &live->replay);
	live->restarts++;
}

void live_thread_end(struct live_thread *thread)
{
	if (!thread->live)
		return;
	engine_forget_thread(thread->live->engine, thread->number);
	vec_push(&thread->live->free_threads, thread->number);
	thread->live = NULL;
}

void live_engine_free(struct live_engine *live)
{
	if (live->engine)
		engine_destroy(live->engine);
	vec_free(&live->trace.threads);
	vec_free(&live->catalog.functions);
	vec_free(&live->index_by_id);
	vec_free(&live->free_threads);
	vec_free(&live->events);
	vec_free(&live->ranges);
	vec_free(&live->notes);
	vec_free(&live->payloads);
}
