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
	/* The table of steps is kept this sparse, and otherwise small enough for the caches. */
	PACK_TABLE_SPREAD = 8,
	PACK_FEWEST_TABLE_BITS = 11,
	PACK_PREFIX_SIZE = 3 * VARINT_MAX_SIZE
};
#define PACK_FAR_STEP INT32_MIN

/* Added to the move of a plain step: one that needs no more than a code and a time. One
 * comparison then tells that a slot is such a step, that its move is near, and that it matches. */
#define PACK_PLAIN (UINT64_C(1) << 62)

/* Its first eight bytes are the tag and the move's lower half, which can be compared at once. */
struct __attribute__((packed, aligned(8))) pack_entry {
	uint32_t tag;  /* 0 if the entry is free */
	uint64_t move; /* little-endian, with its sign extended */
	uint16_t code;
	uint16_t is_note; /* as `notes` counts them */
};

struct packer {
	uint32_t capacity, table_bits;
	struct pack_entry *table;
	uint64_t *steps;       /* by code */
	uint32_t *step_places; /* where each is in the table */
	uint8_t *prefix;
	uint16_t *codes;
	uint8_t *times, *extras;

	uint32_t count, step_count;
	uint32_t notes; /* and all else that is no sled of a function */
	bool has_sites, has_values;
	size_t extras_size;
	uint64_t sp, ticks, first_ticks;
};

struct pack_column {
	const void *data;
	size_t size;
};

enum { PACK_STEPS, PACK_CODES, PACK_TIMES, PACK_EXTRAS, PACK_COLUMN_COUNT };

static inline uint32_t packer_most_table_bits(uint32_t capacity)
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
	return (sizeof(struct pack_entry) << packer_most_table_bits(capacity)) +
	       (size_t)capacity * (8 + 4) + packer_output_size(capacity);
}

/* `memory` is zeroed and aligned. `capacity` is at most CHUNK_SLOT_LIMIT. */
static inline void packer_init(struct packer *p, uint32_t capacity, void *memory)
{
	uint32_t bits = packer_most_table_bits(capacity);
	*p = (struct packer){ .capacity = capacity,
			      .table_bits = MIN(bits, PACK_FEWEST_TABLE_BITS),
			      .table = memory };
	p->steps = (uint64_t *)(p->table + ((size_t)1 << bits));
	p->step_places = (uint32_t *)(p->steps + capacity);
	p->codes = (uint16_t *)(p->step_places + capacity);
	p->times = (uint8_t *)(p->codes + capacity);
	p->prefix = p->times + capacity;
	p->extras = p->prefix + PACK_PREFIX_SIZE + (size_t)capacity * 2 * 5;
}

/* Places in the table are in bytes, which spares the inner loop a shift. */
static ALWAYS_INLINE struct pack_entry *packer_entry(struct pack_entry *table, uint32_t place)
{
	return (struct pack_entry *)(void *)((char *)table + place);
}

static inline void packer_clear_table(struct packer *p)
{
	for (uint32_t i = 0; i < p->step_count; i++)
		*packer_entry(p->table, p->step_places[i]) = (struct pack_entry){ 0 };
}

/* Starts a chunk whose events come at or after the full clock value `ticks`. */
static inline void packer_begin(struct packer *p, uint64_t ticks)
{
	packer_clear_table(p);
	if (p->table_bits > PACK_FEWEST_TABLE_BITS &&
	    !(p->step_count * 4 * PACK_TABLE_SPREAD >> p->table_bits))
		p->table_bits--;
	p->count = p->notes = p->step_count = 0;
	p->extras_size = 0;
	p->sp = 0;
	p->ticks = p->first_ticks = ticks;
}

static ALWAYS_INLINE uint32_t packer_place_mask(uint32_t table_bits)
{
	return ((UINT32_C(1) << table_bits) - 1) * (uint32_t)sizeof(struct pack_entry);
}

/* The first place to look for a step. Only a product's top bits depend on all of its input. */
static ALWAYS_INLINE uint32_t packer_home(uint32_t move, uint32_t tag, uint32_t table_bits)
{
	return ((move * 0x2c9277b5 + tag * 0x61c88647) >> (32 - table_bits)) *
	       (uint32_t)sizeof(struct pack_entry);
}

/* Where the step is in the table, or else where it would go. */
static inline uint32_t packer_find(const struct packer *p, uint64_t step)
{
	uint32_t move = (uint32_t)(step >> 32), tag = (uint32_t)step;
	for (uint32_t place = packer_home(move, tag, p->table_bits);; place += sizeof *p->table) {
		place &= packer_place_mask(p->table_bits);
		const struct pack_entry *entry = packer_entry(p->table, place);
		if (!entry->tag || (entry->tag == tag && (uint32_t)le64toh(entry->move) == move))
			return place;
	}
}

static inline void packer_enter(struct packer *p, uint32_t code)
{
	uint32_t tag = (uint32_t)p->steps[code];
	int64_t move = (int32_t)(p->steps[code] >> 32);
	bool is_site = tag_kind(tag) == TAG_SITE, is_values = tag_is_values(tag);
	bool is_plain = (tag_is_call(tag) || is_site || is_values) && move != PACK_FAR_STEP;
	p->has_sites |= is_site;
	p->has_values |= is_values;
	p->step_places[code] = packer_find(p, p->steps[code]);
	*packer_entry(p->table, p->step_places[code]) =
		(struct pack_entry){ tag, htole64((uint64_t)move + (is_plain ? PACK_PLAIN : 0)),
				     htole16((uint16_t)code),
				     is_site || is_values || tag == TAG_RETURN };
}

static inline uint16_t packer_code(struct packer *p, uint64_t step)
{
	const struct pack_entry *entry = packer_entry(p->table, packer_find(p, step));
	if (likely(entry->tag))
		return entry->code;
	if (p->step_count * PACK_TABLE_SPREAD >> p->table_bits &&
	    p->table_bits < packer_most_table_bits(p->capacity)) {
		packer_clear_table(p);
		p->table_bits++;
		for (uint32_t code = 0; code < p->step_count; code++)
			packer_enter(p, code);
	}
	p->steps[p->step_count] = step;
	packer_enter(p, p->step_count);
	return htole16((uint16_t)p->step_count++);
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

/* Whole slots are copied: each has room for more than itself among the extras. */
static ALWAYS_INLINE uint8_t *pack_payload(uint8_t *to, const struct slot *head, uint32_t size)
{
	for (uint32_t done = 0; done < size; done += SLOT_TAG_OFFSET)
		__builtin_memcpy(to + done, ++head, SLOT_SIZE);
	return to + size;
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
	p->extras_size = (size_t)(pack_payload(p->extras + p->extras_size, head, size) - p->extras);
	return 1 + note_data_slots(size);
}

/* Adds slots for as long as they are of the usual kind: a plain step that is in the table, soon
 * after the last. Returns how many. Nearly all of the packer's time goes here. */
static ALWAYS_INLINE uint32_t packer_plain_loop(struct packer *p, const struct slot *slots,
						uint32_t count, bool with_sites, bool with_values)
{
	struct pack_entry *table = p->table;
	const uint32_t table_bits = p->table_bits;
	uint16_t *codes = p->codes + p->count + count;
	uint8_t *times = p->times + p->count + count;
	uint64_t base = p->sp - PACK_PLAIN, last_ticks = p->ticks & SLOT_FIELD_MASK;
	uint8_t *extras = p->extras + p->extras_size;
	uint32_t data_slots = 0;
	uint16_t notes = 0;
	ptrdiff_t at = -(ptrdiff_t)count; /* counts up to 0, which saves a comparison */
	for (; at; at++, slots++) {
		uint32_t tag = slot_tag(slots);
		uint64_t sp = slot_sp(slots), move = sp - base, ticks = slot_ticks(slots);
		__builtin_prefetch((const void *)((uintptr_t)slots + PACK_PREFETCH_DISTANCE));
		/* A tail call may have no time. */
		uint64_t elapsed = (ticks - last_ticks) & -(uint64_t)(ticks != 0);
		if (with_sites && tag_kind(tag) == TAG_SITE) {
			move = PACK_PLAIN + (uint64_t)(int32_t)site_distance(sp);
			sp = base + PACK_PLAIN;
			elapsed = 0;
		}
		/* Of all notes, the table has only those with values as plain. */
		bool is_note = with_values && tag_kind(tag) == TAG_NOTE;
		if (is_note) {
			move = PACK_PLAIN;
			sp = base + PACK_PLAIN;
			if (unlikely(tag_note_size(tag) > (uint64_t)~at * SLOT_TAG_OFFSET))
				break;
		}
		if (unlikely(elapsed >= PACK_LONG_TIME))
			break;
		uint32_t place = packer_home((uint32_t)move, tag, table_bits);
		const struct pack_entry *entry = packer_entry(table, place);
		while (unlikely(le64toh(entry->move) != move) || unlikely(entry->tag != tag)) {
			if (!entry->tag)
				goto out;
			place = (place + (uint32_t)sizeof *entry) & packer_place_mask(table_bits);
			entry = packer_entry(table, place);
		}
		codes[at] = entry->code;
		notes += entry->is_note;
		times[at] = (uint8_t)elapsed;
		base = sp - PACK_PLAIN;
		last_ticks += elapsed;
		if (is_note) {
			uint32_t size = tag_note_size(tag),
				 more = likely(size - 1 < SLOT_TAG_OFFSET) ? 1
									   : note_data_slots(size);
			extras = pack_payload(extras, slots, size);
			slots += more, at += (ptrdiff_t)more, data_slots += more;
			codes -= more, times -= more;
		}
	}
out:
	count += (uint32_t)at;
	p->count += count - data_slots;
	p->extras_size = (size_t)(extras - p->extras);
	p->notes += notes;
	p->sp = base + PACK_PLAIN;
	p->ticks += last_ticks - (p->ticks & SLOT_FIELD_MASK);
	return count;
}

/* A function of its own, so that the loop has all the registers. */
__attribute__((noinline, unused)) static uint32_t
packer_add_plain(struct packer *p, const struct slot *slots, uint32_t count)
{
	if (p->has_values)
		return p->has_sites ? packer_plain_loop(p, slots, count, true, true)
				    : packer_plain_loop(p, slots, count, false, true);
	return p->has_sites ? packer_plain_loop(p, slots, count, true, false)
			    : packer_plain_loop(p, slots, count, false, false);
}

/* Adds the first `wanted` of `count` slots, and the rest of a note that begins among them. It stops
 * at a hole, and returns how many it took. The slots are not trusted. The caller offers no more
 * than `capacity` of them between two packer_begin calls. */
static inline uint32_t packer_add_first(struct packer *p, const struct slot *slots, uint32_t count,
					uint32_t wanted)
{
	uint32_t done = 0;
	while (done < wanted &&
	       (done += packer_add_plain(p, slots + done, wanted - done)) < wanted) {
		const struct slot *slot = &slots[done];
		uint32_t tag = slot_tag(slot);
		if (likely(tag_is_call(tag))) {
			packer_event(p, tag, slot_sp(slot), slot_ticks(slot));
			p->notes += tag == TAG_RETURN;
			done++;
		} else if (tag_kind(tag) == TAG_SITE) {
			packer_site(p, tag, slot_sp(slot));
			done++;
		} else if (tag) {
			done += packer_note(p, tag, slot, count - done);
		} else {
			break;
		}
	}
	return done;
}

static inline uint32_t packer_add(struct packer *p, const struct slot *slots, uint32_t count)
{
	return packer_add_first(p, slots, count, count);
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
		uint64_t step = p->steps[i];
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
