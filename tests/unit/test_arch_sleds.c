/* Every port's decoder and planner against each other. tests/ports runs what they plan. */
#include <string.h>

#include "arch/arm/sleds.h"
#include "unit.h"

enum { ROOM = 128, ADDRESS = 0x410000, TRAMPOLINE = 0x520000, TAG = 0x1234561 };

/* A sled of `words` words as a compiler leaves it, then a return or a jump 4 KiB ahead. */
static const struct sample {
	const struct arch_ops *arch;
	uint32_t head, filler, words, ret, jump;
} samples[] = {
	{ &arch_aarch64, 0x14000008, 0xd503201f, 8, 0xd65f03c0, 0x14000400 },
	{ &arch_arm, 0xea000005, 0xe320f000, 7, 0xe12fff1e, 0xea0003fe },
	{ &arch_riscv32, 0x0001a035, 0x00010001, 11, 0x00018082, 0x0000106f },
	{ &arch_riscv64, 0x0001a091, 0x00010001, 17, 0x00018082, 0x0000106f },
	{ &arch_mips64el, 0x1000000f, 0, 16, 0x03e00008, 0x08104410 },
	{ &arch_loongarch64, 0x50003000, 0x03400000, 12, 0x4c000020, 0x50100000 },
};

static struct code lay_out(const struct sample *sample, uint32_t next, uint8_t *bytes)
{
	memset(bytes, 0, ROOM);
	for (size_t i = 0; i < sample->words; i++)
		store_le32(bytes + 4 * i, i ? sample->filler : sample->head);
	store_le32(bytes + 4 * (size_t)sample->words, next);
	return (struct code){ bytes, ROOM, ADDRESS };
}

TEST(the_code_overrules_the_map)
{
	for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples);
	     sample++) {
		uint8_t bytes[ROOM];
		struct sled_shape shape;
		assert_true(sample->arch->decode(lay_out(sample, sample->ret, bytes), SLED_EXIT,
						 &shape));
		assert_int_equal(shape.kind, SLED_EXIT);
		assert_true(sample->arch->decode(lay_out(sample, sample->jump, bytes), SLED_EXIT,
						 &shape));
		assert_int_equal(shape.kind, SLED_TAIL);
		assert_int_equal(shape.jump.target, ADDRESS + 4 * sample->words + 0x1000);
	}
}

TEST(a_sled_is_off_until_its_head_changes)
{
	for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples);
	     sample++) {
		const struct arch_ops *arch = sample->arch;
		uint8_t bytes[ROOM];
		struct code code = lay_out(sample, sample->ret, bytes);
		struct sled_shape shape;
		struct patch patch;
		bool on;
		assert_true(arch->decode(code, SLED_ENTRY, &shape));
		arch->plan_patch(code, &shape, TAG, TRAMPOLINE, &patch);
		assert_int_equal(patch.size, 4 * sample->words);
		assert_memory_equal(patch.off, bytes, patch.head_size);
		memcpy(bytes + patch.head_size, patch.on + patch.head_size,
		       (size_t)patch.size - patch.head_size);
		assert_true(arch->find_entry(code, &on));
		assert_false(on);
		memcpy(bytes, patch.on, patch.head_size);
		assert_true(arch->find_entry(code, &on));
		assert_true(on);
		assert_true(arch->decode(code, SLED_ENTRY, &shape));
	}
}

TEST(a_cut_or_foreign_sled_is_refused)
{
	for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples);
	     sample++) {
		uint8_t bytes[ROOM];
		struct code code = lay_out(sample, sample->ret, bytes);
		struct sled_shape shape;
		assert_false(sample->arch->decode(code, SLED_KIND_COUNT, &shape));
		for (code.size = 0; code.size < 4 * (size_t)sample->words; code.size++)
			assert_false(sample->arch->decode(code, SLED_ENTRY, &shape));
		store_le32(bytes, sample->ret);
		assert_false(sample->arch->decode(code, SLED_ENTRY, &shape));
	}
}

/* The flags that "cmp a, b" sets. */
static uint32_t compared(uint32_t a, uint32_t b)
{
	uint32_t result = a - b, overflow = ((a ^ b) & (a ^ result)) >> 31;
	return (result & 1U << 31) | (uint32_t)(a == b) << 30 | (uint32_t)(a >= b) << 29 |
	       overflow << 28;
}

TEST(arm_conditions_agree_with_comparisons)
{
	enum { EQ, NE, HS, LO, HI = 8, LS, GE, LT, GT, LE, AL };
	const uint32_t values[] = { 0, 1, 2, INT32_MAX, 1U << 31, UINT32_MAX };
	for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(values); i++) {
		uint32_t a = values[i / COUNT_OF(values)], b = values[i % COUNT_OF(values)];
		int32_t x = (int32_t)a, y = (int32_t)b;
		const uint32_t wanted[][2] = { { EQ, a == b }, { NE, a != b }, { HS, a >= b },
					       { LO, a < b },  { HI, a > b },  { LS, a <= b },
					       { GE, x >= y }, { LT, x < y },  { GT, x > y },
					       { LE, x <= y }, { AL, true } };
		for (size_t j = 0; j < COUNT_OF(wanted); j++)
			assert_int_equal(
				arm_condition_holds(wanted[j][0] << 28 | ARM_BX_LR, compared(a, b)),
				wanted[j][1]);
	}
}

TEST(triples_name_their_cpus)
{
	assert_ptr_equal(arch_for_triple("arm64-unknown-linux-gnu"), &arch_aarch64);
	assert_ptr_equal(arch_for_triple("armv7a-linux-gnueabihf"), &arch_arm);
	assert_ptr_equal(arch_for_triple("mips64el-linux-gnuabi64"), &arch_mips64el);
	assert_ptr_equal(arch_for_triple("mips-linux-gnu"), &arch_mips);
	assert_null(arch_for_triple("aarch64_be-linux-gnu"));
	assert_null(arch_for_triple(""));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_code_overrules_the_map),
		cmocka_unit_test(a_sled_is_off_until_its_head_changes),
		cmocka_unit_test(a_cut_or_foreign_sled_is_refused),
		cmocka_unit_test(arm_conditions_agree_with_comparisons),
		cmocka_unit_test(triples_name_their_cpus),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
