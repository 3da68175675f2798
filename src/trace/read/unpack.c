#include "trace/read/unpack.h"

/* Flags in the kind of a step that needs more work than a plain event. */
enum { STEP_IS_FAR = 0x100, STEP_IS_NOTE = 0x200, STEP_IS_SITE = 0x400, STEP_KIND_MASK = 0xff };

static bool find_function(struct name_table *names, struct trace *trace, uint32_t id, uint32_t *out)
{
	*out = names_frozen(names, id);
	if (*out == NO_FUNCTION && trace)
		*out = names_function(names, trace, id);
	return *out != NO_FUNCTION;
}

static bool read_step(struct cursor *c, struct trace_index *index, struct trace *trace,
		      struct unpack_step *out)
{
	uint32_t tag = (uint32_t)cursor_varint(c);
	*out = (struct unpack_step){ (int32_t)unzigzag(cursor_varint(c)), tag, tag_kind(tag) };
	if (out->kind == TAG_SITE && !trace)
		return false;
	if (out->kind == TAG_SITE) {
		*out = (struct unpack_step){ 0,
					     sites_find(&index->sites, &index->names, trace,
							tag_function(tag), (int32_t)out->move),
					     EVENT_NOTE | STEP_IS_SITE };
		return !c->overrun;
	}
	if (c->overrun || (!tag_is_call(tag) && out->kind != TAG_NOTE) ||
	    index->names.functions.count > TRACE_FUNCTION_LIMIT)
		return false;
	if (out->kind == TAG_NOTE)
		out->kind |= STEP_IS_NOTE;
	else if (tag == TAG_RETURN)
		*out = (struct unpack_step){ out->move, NO_FUNCTION, EVENT_RETURN };
	else if (!find_function(&index->names, trace, tag_function(tag), &out->function))
		return false;
	if (out->move == PACK_FAR_STEP)
		out->kind |= STEP_IS_FAR;
	return true;
}

bool unpacker_begin(struct unpacker *u, struct trace_index *index, struct trace *trace,
		    uint64_t first_ticks)
{
	struct cursor c = cursor_over(u->payload.items, u->payload.count);
	uint64_t count = cursor_varint(&c), step_count = cursor_varint(&c);
	u->left = 0;
	if (count > CHUNK_SLOT_LIMIT || step_count > count)
		return false;
	vec_reserve(&u->steps, step_count);
	u->steps.count = step_count;
	vec_each (step, &u->steps)
		if (!read_step(&c, index, trace, step))
			return false;
	u->codes = cursor_bytes(&c, count * 2);
	u->times = cursor_bytes(&c, count);
	u->extras = c;
	u->sp = 0;
	u->ticks = first_ticks;
	u->left = c.overrun ? 0 : (uint32_t)count;
	return !c.overrun;
}

static uint64_t add_long_time(struct unpacker *u, const struct trace_clock *clock, uint64_t ticks)
{
	uint64_t elapsed = cursor_varint(&u->extras) & SLOT_FIELD_MASK;
	if (likely(elapsed <= UINT16_MAX))
		return ticks + elapsed;
	return MAX(ticks, clock_offset(clock, clock->origin + ticks + elapsed));
}

/* False for a call site that changes nothing, and so is left out. */
static bool finish_special_event(struct unpacker *u, const struct call_site_table *sites,
				 struct event *event)
{
	if (event->kind & STEP_IS_SITE) {
		if (!event->function)
			return false;
		vec_push(&u->notes,
			 (struct note){ NOTE_SITE, 0,
					(const uint8_t *)sites->all.items[event->function - 1] });
		event->function = (uint32_t)u->notes.count - 1;
	}
	if (event->kind & STEP_IS_FAR)
		event->sp = cursor_varint(&u->extras) & SLOT_FIELD_MASK;
	if (event->kind & STEP_IS_NOTE) {
		uint32_t tag = event->function, size = tag_note_size(tag);
		const uint8_t *data = cursor_bytes(&u->extras, size);
		event->function = (uint32_t)u->notes.count;
		vec_push(&u->notes,
			 (struct note){ data ? tag_note_type(tag) : 0, data ? size : 0, data });
	}
	event->kind &= STEP_KIND_MASK;
	return true;
}

static void upgrade_return_note(struct unpacker *u, struct event *event)
{
	const struct note *note = event->kind == EVENT_NOTE ? vec_last(&u->notes) : NULL;
	if (!note || note->type != NOTE_RETURNED || note->size < sizeof(uint64_t))
		return;
	*event = (struct event){ event->time, load_le64(note->data) & SLOT_FIELD_MASK, NO_FUNCTION,
				 EVENT_RETURN };
	u->notes.count--;
}

bool unpacker_next(struct unpacker *u, const struct trace_index *index)
{
	const struct trace_clock clock = index->clock;
	struct event *event = u->events;
	const struct unpack_step *steps = u->steps.items;
	const uint8_t *codes = u->codes, *times = u->times;
	const size_t step_count = u->steps.count, wanted = MIN(u->left, BATCH_EVENTS);
	uint64_t sp = u->sp, ticks = u->ticks;
	size_t i = 0;
	u->notes.count = 0;
	for (; i < wanted; i++) {
		size_t code = load_le16(codes + 2 * i);
		if (unlikely(code >= step_count))
			break;
		struct unpack_step step = steps[code];
		if (likely(times[i] != PACK_LONG_TIME))
			ticks += times[i];
		else
			ticks = add_long_time(u, &index->clock, ticks);
		sp += (uint64_t)step.move;
		*event = (struct event){ clock_ns(&clock, ticks), sp, step.function, step.kind };
		if (unlikely(step.kind > STEP_KIND_MASK)) {
			if (!finish_special_event(u, &index->sites, event))
				continue;
			sp = event->sp;
			upgrade_return_note(u, event);
		}
		event++;
	}
	bool sound = i == wanted && !u->extras.overrun;
	u->count = sound ? (size_t)(event - u->events) : 0;
	u->left = sound ? u->left - (uint32_t)i : 0;
	u->codes += 2 * i;
	u->times += i;
	u->sp = sp;
	u->ticks = ticks;
	return sound;
}

void unpacker_destroy(struct unpacker *u)
{
	if (!u)
		return;
	vec_free(&u->payload);
	vec_free(&u->steps);
	vec_free(&u->notes);
	free(u);
}
