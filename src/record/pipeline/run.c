#include "record/pipeline/run.h"

static bool has_time(const struct slot *slot)
{
	uint32_t tag = slot_tag(slot);
	return (tag_is_call(tag) && !tag_needs_no_time(tag)) || tag_kind(tag) == TAG_NOTE;
}

uint32_t run_slots_until(const struct slot_run *run, uint64_t ticks)
{
	uint32_t count = 0;
	while (count < run->count &&
	       !(has_time(&run->slots[count]) && run_ticks_at(run, &run->slots[count]) > ticks))
		count++;
	return count - (count && count < run->count &&
			tag_kind(slot_tag(&run->slots[count - 1])) == TAG_SITE);
}

struct slot_run run_split(struct slot_run *run, uint32_t count)
{
	struct slot_run part = {
		run->owner, run->position, run->ticks,
		run->slots, count,         count < run->count ? count : run->span
	};
	*run = (struct slot_run){
		run->owner,         run->position + part.span, run_last_ticks(&part),
		run->slots + count, run->count - count,        run->span - part.span
	};
	return part;
}

uint64_t run_last_ticks(const struct slot_run *run)
{
	for (const struct slot *slot = run->slots + run->count; slot-- > run->slots;) {
		if (has_time(slot))
			return run_ticks_at(run, slot);
	}
	return run->ticks;
}

uint32_t slots_before_hole(const struct slot *slots, uint32_t count)
{
	uint32_t done = 0;
	for (; done < count && slot_tag(&slots[done]); done++)
		__builtin_prefetch(
			(const void *)((uintptr_t)&slots[done] + PACK_PREFETCH_DISTANCE));
	return done;
}

uint32_t run_note_slots(const struct slot_run *run, uint32_t at)
{
	uint32_t tag = slot_tag(&run->slots[at]), count = 1 + note_data_slots(tag_note_size(tag));
	return tag_kind(tag) == TAG_NOTE && count <= run->count - at ? count : 0;
}

uint32_t run_note_payload(const struct slot_run *run, uint32_t at, uint8_t *out, uint32_t capacity)
{
	uint32_t size = tag_note_size(slot_tag(&run->slots[at]));
	size = MIN(MIN(size, capacity), (run->count - at - 1) * SLOT_TAG_OFFSET);
	for (uint32_t i = 0; i < size; i++)
		out[i] = run->slots[at + 1 + i / SLOT_TAG_OFFSET].body[i % SLOT_TAG_OFFSET];
	return size;
}

uint64_t run_note_word(const struct slot_run *run, uint32_t at, unsigned index)
{
	uint8_t words[NOTE_WORDS][sizeof(uint64_t)] = { 0 };
	run_note_payload(run, at, (uint8_t *)words, sizeof words);
	return load_le64(words[index]);
}

void slots_add_event(slot_vec *slots, uint32_t tag, uint64_t sp, uint64_t ticks)
{
	vec_extend(slots, slots->count + 1);
	slot_fill(vec_last(slots), tag, sp, ticks);
}

void slots_add_note(slot_vec *slots, enum note_type type, const uint8_t *payload, uint32_t size,
		    uint64_t ticks)
{
	slots_add_event(slots, tag_make_note(type, size), 0, ticks);
	for (uint32_t done = 0; done < size; done += SLOT_TAG_OFFSET) {
		slots_add_event(slots, TAG_DATA, 0, 0);
		memcpy(vec_last(slots)->body, payload + done, MIN(size - done, SLOT_TAG_OFFSET));
	}
}
