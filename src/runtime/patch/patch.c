#include "runtime/patch/patch.h"

#include <linux/membarrier.h>

#include "arch/port.h"
#include "format/arena.h"
#include "runtime/events/capture.h"
#include "runtime/patch/island.h"
#include "runtime/patch/stub_images.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

enum trampoline_kind {
	TRAMPOLINE_FAST,
	TRAMPOLINE_ENTRY,
	TRAMPOLINE_TAIL,
	TRAMPOLINE_TAIL_COMPUTED,
	TRAMPOLINE_GENERAL,
	TRAMPOLINE_CUSTOM,
	TRAMPOLINE_TYPED,
	TRAMPOLINE_SITE,
	TRAMPOLINE_POLLING,
	TRAMPOLINE_ARGUMENTS,
	TRAMPOLINE_RESULT,
	TRAMPOLINE_COARSE_EXIT,
	TRAMPOLINE_COARSE_ENTRY,
	TRAMPOLINE_COARSE_POLLING,
	TRAMPOLINE_COUNT
};

#ifndef TARGET_RECORDS_SITES
#define trampoline_site trampoline_general
#endif
#ifndef TARGET_HAS_COARSE_PATH
#define trampoline_coarse_exit trampoline_general
#define trampoline_coarse_entry trampoline_general
#define trampoline_coarse_polling trampoline_general
#endif
#ifndef TARGET_POLLS_GENERATION
#define trampoline_polling trampoline_general
#endif
#ifndef TARGET_CAPTURES_REGISTERS
#define trampoline_arguments trampoline_general
#define trampoline_result trampoline_general
#endif

static void (*const trampolines[TRAMPOLINE_COUNT])(void) = {
	trampoline_fast,          trampoline_entry,          trampoline_tail,
	trampoline_tail_computed, trampoline_general,        trampoline_custom,
	trampoline_typed,         trampoline_site,           trampoline_polling,
	trampoline_arguments,     trampoline_result,         trampoline_coarse_exit,
	trampoline_coarse_entry,  trampoline_coarse_polling,
};

/* TAG_TAIL if the jump is known now to reach a traced function; otherwise decided at each hit. */
static enum tag_kind tail_kind(const struct object *object, struct jump jump)
{
	if (jump.kind == JUMP_NONE)
		return TAG_TAIL;
	if (jump.kind != JUMP_DIRECT || jump.conditional || process.skipped)
		return TAG_TAIL_COMPUTED;
	bool on;
	return TARGET_OPS.find_entry(object_code(object, (uintptr_t)jump.target), &on)
		       ? TAG_TAIL
		       : TAG_TAIL_COMPUTED;
}

static enum trampoline_kind choose_trampoline(const struct object *object,
					      const struct sled_shape *shape, uint32_t tag)
{
	enum tag_kind kind = tag_kind(tag);
	if (shape->kind == SLED_CUSTOM || shape->kind == SLED_TYPED)
		return shape->kind == SLED_CUSTOM ? TRAMPOLINE_CUSTOM : TRAMPOLINE_TYPED;
	if (!clock_uses_counter || kind == TAG_ENTRY_ARGUMENT || shape->jump.conditional)
		return TRAMPOLINE_GENERAL;
	if (kind == TAG_ENTRY && process.call_sites && object->image)
		return TRAMPOLINE_GENERAL;
	enum capture_need need = capture_need_of(tag);
	if (need == NEEDS_REGISTERS)
		return kind == TAG_ENTRY ? TRAMPOLINE_ARGUMENTS : TRAMPOLINE_RESULT;
	if (need == NEEDS_GENERAL_PATH)
		return TRAMPOLINE_GENERAL;
	if (kind == TAG_ENTRY && process.polling)
		return process.call_sites ? TRAMPOLINE_GENERAL : TRAMPOLINE_POLLING;
	if (kind == TAG_ENTRY)
		return process.call_sites ? TRAMPOLINE_SITE : TRAMPOLINE_ENTRY;
	if (kind == TAG_TAIL_COMPUTED)
		return TRAMPOLINE_TAIL_COMPUTED;
	return kind == TAG_TAIL ? TRAMPOLINE_TAIL : TRAMPOLINE_FAST;
}

static enum trampoline_kind by_coarse_clock(enum trampoline_kind exact)
{
	return exact == TRAMPOLINE_FAST      ? TRAMPOLINE_COARSE_EXIT
	       : exact == TRAMPOLINE_ENTRY   ? TRAMPOLINE_COARSE_ENTRY
	       : exact == TRAMPOLINE_POLLING ? TRAMPOLINE_COARSE_POLLING
	       : exact == TRAMPOLINE_SITE    ? TRAMPOLINE_GENERAL
					     : exact;
}

static bool plan(const struct sled_walk *walk, struct patch *out)
{
	const struct object *object = walk->object;
	struct code code = object_code(object, (uintptr_t)walk->sled.address);
	struct sled_shape shape;
	bool on;
	if (!TARGET_OPS.decode(code, walk->sled.kind, &shape) ||
	    (TARGET_OPS.entry_must_lead &&
	     !TARGET_OPS.find_entry(object_code(object, (uintptr_t)walk->sled.function), &on)))
		return false;
	enum tag_kind kind = shape.kind == SLED_ENTRY  ? TAG_ENTRY
			     : shape.kind == SLED_EXIT ? TAG_EXIT
			     : shape.kind == SLED_TAIL ? tail_kind(object, shape.jump)
						       : TAG_ENTRY_ARGUMENT;
	uint32_t tag = tag_make(kind, object->first_id + walk->function - 1);
	enum trampoline_kind trampoline = choose_trampoline(object, &shape, tag);
	if (process_uses_coarse_clock(tag_function(tag)))
		trampoline = by_coarse_clock(trampoline);
	uintptr_t target =
		object->island ? (uintptr_t)object->island + (uintptr_t)trampoline * PORT_JUMP_SIZE
			       : (uintptr_t)trampolines[trampoline];
	TARGET_OPS.plan_patch(code, &shape, tag, target, out);
	return true;
}

/* Stores whole words where it can, so that a thread in the sled never sees half an instruction. */
static void write_body(uint8_t *sled, const struct patch *patch)
{
	for (size_t i = patch->head_size; i < patch->size;) {
		bool is_word = (uintptr_t)(sled + i) % 4 == 0 && i + 4 <= patch->size;
		if (is_word && load_le32(sled + i) != load_le32(patch->on + i))
			store_relaxed((uint32_t *)(sled + i), htole32(load_le32(patch->on + i)));
		else if (!is_word && sled[i] != patch->on[i])
			store_relaxed(&sled[i], patch->on[i]);
		i += is_word ? 4 : 1;
	}
}

static void write_head(uint8_t *sled, const uint8_t *head, size_t size)
{
	if (size == 1)
		store_release(sled, *head);
	else if (size == 2)
		store_release((uint16_t *)sled, htole16(load_le16(head)));
	else
		store_release((uint32_t *)sled, htole32(load_le32(head)));
}

/* Flushes the instruction cache once for many sleds, because on some CPUs it is a system call. */
static void flush(const struct object *object, uintptr_t low, uintptr_t high)
{
	for (size_t i = 0; i < OBJECT_CODE_LIMIT; i++) {
		uintptr_t start = MAX(low, object->code[i].start);
		uintptr_t end = MIN(high, object->code[i].start + object->code[i].size);
		if (start < end)
			port_flush_code((const uint8_t *)start, end - start);
	}
}

static bool body_is_written(const uint8_t *sled, const struct patch *patch)
{
	for (size_t i = patch->head_size; i < patch->size; i++)
		if (sled[i] != patch->on[i])
			return false;
	return true;
}

/* Makes every other thread drop the instructions that it has fetched. */
static void sync_cores(void)
{
	if (sys(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == 0)
		return;
	if (sys(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) ||
	    sys(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE))
		sys(SYS_membarrier, MEMBARRIER_CMD_GLOBAL);
}

static bool is_changing(const struct sled_walk *walk, bool on)
{
	const uint8_t *states = walk->object->states;
	return !states ||
	       states[walk->function - 1] == (on ? FUNCTION_TURNING_ON : FUNCTION_TURNING_OFF);
}

/* Tail calls must stop counting on a function's entry sled before that sled goes off. */
static void mark_turning_off(const struct object *object)
{
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);)
		if (sled_is_entry(walk.sled.kind) && is_changing(&walk, false))
			tail_cache_avoid((uintptr_t)walk.sled.function);
	tail_cache_clear_targets();
}

enum phase { PHASE_BODIES, PHASE_ENDS, PHASE_ENTRIES };

static size_t run_phase(const struct object *object, bool on, enum phase phase)
{
	size_t unknown = 0;
	uintptr_t low = UINTPTR_MAX, high = 0;
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);) {
		uint8_t *sled = (uint8_t *)(uintptr_t)walk.sled.address;
		struct patch patch;
		if (!is_changing(&walk, on))
			continue;
		if (phase != PHASE_BODIES &&
		    sled_is_entry(walk.sled.kind) != (phase == PHASE_ENTRIES))
			continue;
		if (!plan(&walk, &patch))
			unknown++;
		else if (phase == PHASE_BODIES)
			write_body(sled, &patch);
		else if (!on || body_is_written(sled, &patch)) /* gold lists folded sleds twice */
			write_head(sled, on ? patch.on : patch.off, patch.head_size);
		low = MIN(low, (uintptr_t)sled);
		high = MAX(high, (uintptr_t)sled + PATCH_SIZE_LIMIT);
	}
	flush(object, low, high);
	return unknown;
}

long patch_set_writable(const struct object *object, bool writable)
{
	long error = 0;
	for (size_t i = 0; i < OBJECT_CODE_LIMIT && object->code[i].size; i++) {
		const struct code_range *range = &object->code[i];
		long result = sys_protect(range->start, range->size,
					  range->protection | (writable ? PROT_WRITE : 0));
		error = error ? error : result;
	}
	return error;
}

void patch_write_island(uint8_t *island)
{
	_Static_assert(TRAMPOLINE_COUNT * PORT_JUMP_SIZE <= PLAN_STUBS_OFFSET - PLAN_ISLAND_OFFSET,
		       "they fit");
	for (size_t i = 0; i < TRAMPOLINE_COUNT; i++)
		port_write_jump(island + i * PORT_JUMP_SIZE, trampolines[i]);
}

long patch_object(struct object *object, bool on, size_t *unknown)
{
	long error = 0;
	struct island_site site = { object->start, object->size, TARGET_OPS.reach };
	bool needs_island =
		!object->island && !island_site_reaches(site, (uintptr_t)trampoline_fast);
	if (needs_island && object->image)
		object->island = object->image->base + PLAN_ISLAND_OFFSET;
	else if (needs_island)
		error = island_build(site, trampolines, TRAMPOLINE_COUNT, &object->island);
	if (error)
		return error;
	if (!on && object->states)
		mark_turning_off(object);
	error = patch_set_writable(object, true);
	/* Exits go on before entries and off after them, so that every recorded call has an end. */
	if (!error && on) {
		*unknown += run_phase(object, on, PHASE_BODIES);
		if (object->running)
			sync_cores();
		run_phase(object, on, PHASE_ENDS);
		run_phase(object, on, PHASE_ENTRIES);
	} else if (!error) {
		*unknown += run_phase(object, on, PHASE_ENTRIES);
		*unknown += run_phase(object, on, PHASE_ENDS);
	}
	if (!error && object->running)
		sync_cores();
	patch_set_writable(object, false);
	object->running = true;
	return error;
}

void patch_forget(struct object *object)
{
	tail_cache_clear();
	island_free(object->island);
	object->island = NULL;
}
