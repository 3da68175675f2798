/* Packs slots into the payload of an events chunk. The recorder does this for `fluoro record`,
 * and the runtime for a program that records itself, so nothing here allocates or calls libc.
 *
 * A step is a tag and the change of the stack pointer. Programs repeat few steps, so each event
 * becomes a 16-bit index into the chunk's list of steps, and one byte of time. */
#pragma once

#include "format/chunk.h"
#include "format/slot.h"

enum {
	PACK_LONG_TIME = 255,
	PACK_PREFETCH_DISTANCE = 2048,
	PACK_PREFIX_SIZE = 3 * VARINT_MAX_SIZE
};
#define PACK_FAR_STEP INT32_MIN

struct packer {
	uint32_t capacity, table_bits;
	uint64_t *table_steps;
	uint16_t *table_codes;
	uint32_t *step_places; /* where each step is in the table */
	uint8_t *prefix;
	uint16_t *codes;
	uint8_t *times, *extras;

	uint32_t count, step_count;
	uint32_t notes; /* and all else that is no sled of a function */
	size_t extras_size;
	uint64_t sp, ticks, first_ticks;
};

struct pack_column {
	const void *data;
	size_t size;
};

enum { PACK_STEPS, PACK_CODES, PACK_TIMES, PACK_EXTRAS, PACK_COLUMN_COUNT };

static inline uint32_t packer_table_bits(uint32_t capacity)
{
	return 33 - (uint32_t)__builtin_clz(capacity);
}

/* The most that `capacity` slots can pack to. */
static inline size_t packer_output_size(uint32_t capacity)
{
	return PACK_PREFIX_SIZE + (size_t)capacity * (2 * 5 + 2 + 1 + 2 * VARINT_MAX_SIZE);
}

static inline size_t packer_memory_size(uint32_t capacity)
{
	return ((size_t)(8 + 2) << packer_table_bits(capacity)) + (size_t)capacity * 4 +
	       packer_output_size(capacity);
}

/* `memory` is zeroed and aligned. `capacity` is at most CHUNK_SLOT_LIMIT. */
static inline void packer_init(struct packer *p, uint32_t capacity, void *memory)
{
	*p = (struct packer){ .capacity = capacity, .table_bits = packer_table_bits(capacity) };
	size_t table_size = (size_t)1 << p->table_bits;
	p->table_steps = memory;
	p->step_places = (uint32_t *)(p->table_steps + table_size);
	p->table_codes = (uint16_t *)(p->step_places + capacity);
	p->codes = p->table_codes + table_size;
	p->times = (uint8_t *)(p->codes + capacity);
	p->prefix = p->times + capacity;
	p->extras = p->prefix + PACK_PREFIX_SIZE + (size_t)capacity * 2 * 5;
}

/* Starts a chunk whose events come at or after the full clock value `ticks`. */
static inline void packer_begin(struct packer *p, uint64_t ticks)
{
	for (uint32_t i = 0; i < p->step_count; i++)
		p->table_steps[p->step_places[i]] = 0;
	p->count = p->notes = p->step_count = 0;
	p->extras_size = 0;
	p->sp = 0;
	p->ticks = p->first_ticks = ticks;
}

static ALWAYS_INLINE uint16_t packer_code(struct packer *p, uint64_t step)
{
	uint32_t place = (uint32_t)(step * 0x9e3779b97f4a7c15 >> (64 - p->table_bits));
	while (unlikely(p->table_steps[place] != step)) {
		if (!p->table_steps[place]) {
			p->table_steps[place] = step;
			p->table_codes[place] = htole16((uint16_t)p->step_count);
			p->step_places[p->step_count++] = place;
			break;
		}
		place = (place + 1) & ((UINT32_C(1) << p->table_bits) - 1);
	}
	return p->table_codes[place];
}

static ALWAYS_INLINE void packer_extra(struct packer *p, uint64_t value)
{
	p->extras_size = (size_t)(store_varint(p->extras + p->extras_size, value) - p->extras);
}

static ALWAYS_INLINE void packer_event(struct packer *p, uint32_t tag, uint64_t sp, uint64_t ticks)
{
	uint64_t elapsed = (ticks - p->ticks) & SLOT_FIELD_MASK;
	uint8_t time = (uint8_t)elapsed;
	if (unlikely(elapsed >= PACK_LONG_TIME)) {
		elapsed = tag_needs_no_time(tag) && !ticks ? 0 : ticks_elapsed(p->ticks, ticks);
		time = elapsed ? PACK_LONG_TIME : 0;
		if (elapsed)
			packer_extra(p, elapsed);
	}
	int64_t move = (int64_t)(sp - p->sp);
	if (unlikely(move <= PACK_FAR_STEP || move > INT32_MAX)) {
		move = PACK_FAR_STEP;
		packer_extra(p, sp);
	}
	p->ticks += elapsed;
	p->sp = sp;
	p->codes[p->count] = packer_code(p, (uint64_t)move << 32 | tag);
	p->times[p->count++] = time;
}

/* The distance to the caller that a TAG_SITE holds, or 0 if that needs over 32 bits. */
static ALWAYS_INLINE uint32_t site_distance(uint64_t field)
{
	int64_t distance = (int64_t)(field << 16) >> 16;
	return distance > PACK_FAR_STEP && distance <= INT32_MAX ? (uint32_t)distance : 0;
}

static ALWAYS_INLINE void packer_site(struct packer *p, uint32_t tag, uint64_t field)
{
	p->codes[p->count] = packer_code(p, (uint64_t)site_distance(field) << 32 | tag);
	p->times[p->count++] = 0;
	p->notes++;
}

/* Returns the slots that the note takes, or 1 for one that is malformed and left out. */
static ALWAYS_INLINE uint32_t packer_note(struct packer *p, uint32_t tag, const struct slot *head,
					  uint32_t available)
{
	uint32_t size = tag_note_size(tag);
	if (tag_kind(tag) != TAG_NOTE || size > NOTE_SIZE_LIMIT ||
	    note_data_slots(size) >= available)
		return 1;
	packer_event(p, tag, p->sp, slot_ticks(head));
	p->notes++;
	for (uint32_t i = 0; i < size; i++)
		p->extras[p->extras_size++] =
			head[1 + i / SLOT_TAG_OFFSET].body[i % SLOT_TAG_OFFSET];
	return 1 + note_data_slots(size);
}

/* Adds slots up to the first hole and returns how many. The slots are not trusted. The caller
 * offers no more than `capacity` of them between two packer_begin calls. */
static inline uint32_t packer_add(struct packer *packer, const struct slot *slots, uint32_t count)
{
	/* A local copy stays in registers, although the byte stores could alias the original. */
	struct packer p = *packer;
	uint32_t done = 0;
	while (done < count) {
		const struct slot *slot = &slots[done];
		uint32_t tag = slot_tag(slot);
		__builtin_prefetch((const void *)((uintptr_t)slot + PACK_PREFETCH_DISTANCE));
		if (likely(tag_is_call(tag))) {
			packer_event(&p, tag, slot_sp(slot), slot_ticks(slot));
			p.notes += tag == TAG_RETURN;
			done++;
		} else if (tag_kind(tag) == TAG_SITE) {
			packer_site(&p, tag, slot_sp(slot));
			done++;
		} else if (tag) {
			done += packer_note(&p, tag, slot, count - done);
		} else {
			break;
		}
	}
	*packer = p;
	return done;
}

/* Like packer_add, but skips holes. */
static inline void packer_add_all(struct packer *p, const struct slot *slots, uint32_t count)
{
	for (uint32_t done = 0; done < count; done++)
		done += packer_add(p, slots + done, count - done);
}

/* Fills in what `header` says about the events. The payload is the columns, end to end. */
static inline void packer_finish(struct packer *p, struct chunk_header *header,
				 struct pack_column columns[PACK_COLUMN_COUNT])
{
	uint8_t *end = store_varint(store_varint(p->prefix, p->count), p->step_count);
	for (uint32_t i = 0; i < p->step_count; i++) {
		uint64_t step = p->table_steps[p->step_places[i]];
		end = store_varint(store_varint(end, (uint32_t)step),
				   zigzag((int32_t)(step >> 32)));
	}
	columns[PACK_STEPS] = (struct pack_column){ p->prefix, (size_t)(end - p->prefix) };
	columns[PACK_CODES] = (struct pack_column){ p->codes, p->count * sizeof *p->codes };
	columns[PACK_TIMES] = (struct pack_column){ p->times, p->count };
	columns[PACK_EXTRAS] = (struct pack_column){ p->extras, p->extras_size };
	header->type = CHUNK_EVENTS;
	header->events = p->count - p->notes;
	header->first_ticks = p->first_ticks;
	header->last_ticks = p->ticks;
	header->size = 0;
	for (size_t i = 0; i < PACK_COLUMN_COUNT; i++)
		header->size += (uint32_t)columns[i].size;
}

static inline struct chunk_header chunk_header_for(const struct block_info *block)
{
	return (struct chunk_header){ .stream = block->stream,
				      .process = block->process,
				      .pid = block->pid,
				      .tid = block->tid,
				      .position = block->position };
}
