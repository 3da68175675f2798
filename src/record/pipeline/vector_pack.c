#include "record/pipeline/vector_pack.h"

#include <string.h>

#include "arch/host.h"

/* FIRST leaves room for the events before a group, and keeps its own aligned. */
enum { GROUP = 256, FIRST = 16, LAST = FIRST + GROUP - 1, SLOTS_PER_LINE = 4 };

/* A group of slots, by field. They all have the same upper bits of stack pointer and clock as the
 * event before them, so the lower 32 are enough. */
struct fields {
	uint32_t sps[FIRST + GROUP];
	uint32_t ticks[FIRST + GROUP]; /* 0 for an event with no time */
	uint32_t tags[GROUP], places[GROUP], elapsed[GROUP];
	struct step_key {
		uint32_t tag, move; /* as a pack_entry begins */
	} steps[GROUP];
	uint32_t returns;
};

/* False unless all are calls with those upper bits. A slot that is still being written is refused
 * too, whichever of its stores are missing, so the tag need not be loaded first. */
static ALWAYS_INLINE bool split(const struct packer *p, const struct slot *slots, struct fields *f)
{
	const uint32_t sp_low = (uint32_t)p->sp, sp_high = (uint32_t)(p->sp >> 32),
		       ticks_high = (uint32_t)(p->ticks >> 16);
	uint32_t lowest = UINT32_MAX, highest = 0, middles = 0, highs = 0, kinds = 0, returns = 0;
	for (size_t i = 0; i < GROUP; i++) {
		const uint8_t *bytes = (const uint8_t *)&slots[i];
		uint32_t sp = load_le32(bytes), middle = load_le32(bytes + 4),
			 high = load_le32(bytes + 8), tag = load_le32(bytes + SLOT_TAG_OFFSET);
		uint32_t ticks = middle >> 16 | high << 16, timed = -(uint32_t)(ticks != 0);
		lowest = MIN(lowest, sp);
		highest = MAX(highest, sp);
		middles |= middle ^ sp_high;
		highs |= high ^ (ticks_high & timed);
		kinds |= UINT32_C(1) << tag_kind(tag) & ~(CALL_TAG_KINDS & timed);
		returns += tag == TAG_RETURN;
		f->tags[i] = tag;
		f->sps[FIRST + i] = sp;
		f->ticks[FIRST + i] = ticks;
	}
	f->returns = returns;
	return lowest && MAX(highest, sp_low) - MIN(lowest, sp_low) <= INT32_MAX &&
	       !(middles << 16) && !(highs >> 16) && !(kinds & ~UNTIMED_TAG_KINDS);
}

/* False if the clock went back, or two events in a row have no time. */
static ALWAYS_INLINE bool subtract(struct fields *f, uint32_t table_bits)
{
	uint32_t wrong = 0;
	for (size_t i = 0; i < GROUP; i++) {
		uint32_t earlier = f->ticks[FIRST + i - 2], last = f->ticks[FIRST + i - 1],
			 own = f->ticks[FIRST + i];
		uint32_t from = last ? last : earlier, to = own ? own : last;
		uint32_t move = f->sps[FIRST + i] - f->sps[FIRST + i - 1];
		wrong |= (to - from) | (to ^ from);
		f->elapsed[i] = to - from;
		f->steps[i] = (struct step_key){ f->tags[i], htole32(move) };
		f->places[i] = packer_home(move, f->tags[i], table_bits);
	}
	return !(wrong >> 31);
}

VECTORIZED static bool measure(const struct packer *p, const struct slot *restrict slots,
			       struct fields *restrict f, uint8_t *restrict times)
{
	if (!split(p, slots, f) || !subtract(f, p->table_bits))
		return false;
	for (size_t i = 0; i < GROUP; i++)
		times[i] = (uint8_t)MIN(f->elapsed[i], PACK_LONG_TIME);
	return true;
}

static __attribute__((noinline)) uint16_t find_code(struct packer *p, struct step_key step)
{
	return packer_code(p, (uint64_t)le32toh(step.move) << 32 | step.tag);
}

/* The table may grow on the way. The places are then stale, which only makes their steps miss. */
static void add_codes(struct packer *p, const struct fields *f, const struct slot *slots)
{
	struct pack_entry *table = p->table;
	uint16_t *codes = p->codes + p->count;
	for (size_t first = 0; first < GROUP; first += 16) {
#pragma GCC unroll 16
		for (size_t i = first; i < first + 16; i++) {
			const struct pack_entry *entry = packer_entry(table, f->places[i]);
			if (i % SLOTS_PER_LINE == 0)
				__builtin_prefetch((const void *)((uintptr_t)&slots[i] +
								  2 * GROUP * SLOT_SIZE));
			codes[i] = likely(!memcmp(entry, &f->steps[i], sizeof f->steps[i]))
					   ? entry->code
					   : find_code(p, f->steps[i]);
		}
	}
}

static bool add_group(struct packer *p, const struct slot *slots)
{
	_Alignas(64) struct fields f;
	uint8_t *times = p->times + p->count;
	f.sps[FIRST - 1] = (uint32_t)p->sp;
	f.ticks[FIRST - 1] = f.ticks[FIRST - 2] = (uint32_t)p->ticks;
	if (!measure(p, slots, &f, times))
		return false;
	add_codes(p, &f, slots);
	for (const uint8_t *at = times;
	     (at = memchr(at, PACK_LONG_TIME, (size_t)(times + GROUP - at))); at++)
		packer_extra(p, f.elapsed[at - times]);
	p->count += GROUP;
	p->notes += f.returns;
	p->sp += (uint64_t)(int32_t)(f.sps[LAST] - f.sps[FIRST - 1]);
	p->ticks += (f.ticks[LAST] ? f.ticks[LAST] : f.ticks[LAST - 1]) - f.ticks[FIRST - 1];
	return true;
}

uint32_t vector_pack(struct packer *packer, const struct slot *slots, uint32_t count)
{
	uint32_t done = 0;
	/* Call sites and values are in every group, if they are in any. */
	while (count - done >= GROUP && !packer->has_sites && !packer->has_values) {
		uint32_t taken =
			add_group(packer, slots + done)
				? GROUP
				: packer_add_first(packer, slots + done, count - done, GROUP);
		done += taken;
		if (taken < GROUP)
			return done;
	}
	return done + packer_add(packer, slots + done, count - done);
}
