#include "unit.h"

#include "base/memory.h"
#include "record/pipeline/vector_pack.h"

enum { CHUNKS = 3, BLOCKS_PER_CHUNK = 4, CAPACITY = BLOCKS_PER_CHUNK * BLOCK_SLOTS };

struct program {
	uint64_t seed, sp, ticks;
	uint32_t functions;
	uint32_t odd_one_in; /* how rare the slots are that vector code must leave alone */
};

static bool chance(struct program *p, uint32_t one_in)
{
	return random_next(&p->seed) % one_in == 0;
}

static void write_call(struct program *p, struct slot *slot, bool may_be_untimed)
{
	static const enum tag_kind kinds[] = { TAG_ENTRY, TAG_EXIT, TAG_TAIL_OUT, TAG_TAIL,
					       TAG_TAIL_WATCHED };
	uint32_t tag = tag_make(kinds[random_next(&p->seed) % (may_be_untimed ? 5 : 3)],
				(uint32_t)(random_next(&p->seed) % p->functions));
	p->sp += random_next(&p->seed) % 5 * 16 - 32;
	p->ticks += random_magnitude(&p->seed, chance(p, 100) ? 24 : 9);
	slot_fill(slot, tag, p->sp, tag_needs_no_time(tag) && !chance(p, 8) ? 0 : p->ticks);
}

/* Returns how many slots it wrote. */
static uint32_t write_oddity(struct program *p, struct slot *slot, uint32_t room)
{
	uint32_t size = (uint32_t)(random_next(&p->seed) % 4000);
	switch (random_next(&p->seed) % 8) {
	case 0:
		p->sp ^= UINT64_C(1) << (28 + random_next(&p->seed) % 20);
		break;
	case 1:
		p->ticks += random_magnitude(&p->seed, 40);
		break;
	case 2:
		p->ticks -= random_magnitude(&p->seed, 34);
		break;
	case 3:
		return 1; /* a hole */
	case 4:
		slot_fill(slot, (uint32_t)random_next(&p->seed), p->sp, p->ticks);
		return 1;
	case 5:
		slot_fill(slot, tag_make(TAG_EXIT, 1), p->sp, 0);
		return 1;
	case 6:
		slot_fill(slot, tag_make_note(NOTE_CUSTOM, size), 0, p->ticks);
		for (uint32_t i = 1; i < MIN(1 + note_data_slots(size), room); i++)
			slot_fill(&slot[i], TAG_DATA, random_next(&p->seed), i);
		return 1 + note_data_slots(size);
	default:
		break;
	}
	write_call(p, slot, true);
	return 1;
}

static void write_block(struct program *p, struct slot *slots)
{
	memset(slots, 0, BLOCK_SLOTS * sizeof *slots);
	for (uint32_t at = 0; at < BLOCK_SLOTS;) {
		if (chance(p, p->odd_one_in)) {
			at += write_oddity(p, &slots[at], BLOCK_SLOTS - at);
		} else {
			write_call(p, &slots[at], at && slot_ticks(&slots[at - 1]));
			at++;
		}
	}
}

static void assert_same_chunk(struct packer packers[2])
{
	struct chunk_header headers[2] = { 0 };
	struct pack_column columns[2][PACK_COLUMN_COUNT];
	for (size_t i = 0; i < 2; i++)
		packer_finish(&packers[i], &headers[i], columns[i]);
	assert_memory_equal(&headers[0], &headers[1], sizeof *headers);
	for (size_t i = 0; i < PACK_COLUMN_COUNT; i++) {
		assert_int_equal(columns[0][i].size, columns[1][i].size);
		assert_memory_equal(columns[0][i].data, columns[1][i].data, columns[0][i].size);
	}
}

static void compare_packers(struct program p)
{
	static struct slot slots[BLOCK_SLOTS];
	struct packer packers[2];
	for (size_t i = 0; i < 2; i++)
		packer_init(&packers[i], CAPACITY, xcalloc(1, packer_memory_size(CAPACITY)));
	for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
		for (size_t i = 0; i < 2; i++)
			packer_begin(&packers[i], p.ticks);
		for (size_t block = 0; block < BLOCKS_PER_CHUNK; block++) {
			write_block(&p, slots);
			for (uint32_t at = 0, taken; at < BLOCK_SLOTS; at += taken + 1) {
				taken = packer_add(&packers[0], slots + at, BLOCK_SLOTS - at);
				assert_int_equal(
					vector_pack(&packers[1], slots + at, BLOCK_SLOTS - at),
					taken);
			}
		}
		assert_same_chunk(packers);
	}
	for (size_t i = 0; i < 2; i++)
		free(packers[i].table);
}

TEST(it_packs_as_the_plain_packer_does)
{
	/* The stack and the clock start at the edges of their lower 31 and 32 bits. */
	static const uint64_t stacks[] = { 0x7ffc12345670, 0x7ffc00000000, 0x7ffc80000000,
					   0xffff0000, 0x404000 };
	for (uint64_t seed = 1; seed <= 300; seed++)
		compare_packers((struct program){
			.seed = seed,
			.sp = stacks[seed % COUNT_OF(stacks)],
			.ticks = (UINT64_C(1) << (31 + seed % 19)) - seed * 100000,
			.functions = UINT32_C(1) << seed % 13,
			.odd_one_in = UINT32_C(30) << seed % 11,
		});
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(it_packs_as_the_plain_packer_does) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
