#include "runtime/patch/patch.h"

#include <linux/membarrier.h>

#include "arch/port.h"
#include "format/arena.h"
#include "runtime/events/capture.h"
#include "runtime/patch/island.h"
#include "runtime/patch/loader.h"
#include "runtime/patch/stub_images.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

enum trampoline_kind {
	TRAMPOLINE_GENERAL, /* first, since it can stand in for most others */
	TRAMPOLINE_FAST,
	TRAMPOLINE_ENTRY,
	TRAMPOLINE_TAIL,
	TRAMPOLINE_TAIL_COMPUTED,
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

/* Looking for room for an island takes many system calls, so a failure holds for a stretch. */
enum { RETRIES_IN_REACH = 64 };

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
	trampoline_general,      trampoline_fast,           trampoline_entry,
	trampoline_tail,         trampoline_tail_computed,  trampoline_custom,
	trampoline_typed,        trampoline_site,           trampoline_polling,
	trampoline_arguments,    trampoline_result,         trampoline_coarse_exit,
	trampoline_coarse_entry, trampoline_coarse_polling,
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

static bool sled_reaches(const struct sled *sled, uint64_t reach, uintptr_t target)
{
	return island_site_reaches((struct island_site){ (uintptr_t)sled->address, 0, reach },
				   target);
}

static uintptr_t jump_in_reach(const struct sled_walk *walk, uint64_t reach,
			       enum trampoline_kind kind)
{
	uint8_t *const *pages = walk->object->islands.pages;
	for (size_t i = 0; reach && i < ISLAND_LIMIT && pages[i]; i++)
		if (sled_reaches(&walk->sled, reach, (uintptr_t)pages[i]))
			return (uintptr_t)pages[i] + (uintptr_t)kind * PORT_JUMP_SIZE;
	return 0;
}

/* Where the sled is to call in order to get to that trampoline, or 0. */
static uintptr_t route(const struct sled_walk *walk, enum trampoline_kind kind)
{
	uintptr_t jump = jump_in_reach(walk, TARGET_OPS.reach, kind);
	if (jump || sled_reaches(&walk->sled, TARGET_OPS.reach, (uintptr_t)trampolines[kind]))
		return jump ? jump : (uintptr_t)trampolines[kind];
	bool is_event = kind == TRAMPOLINE_CUSTOM || kind == TRAMPOLINE_TYPED;
	return is_event ? 0 : jump_in_reach(walk, TARGET_OPS.long_reach, kind);
}

static bool plan(const struct sled_walk *walk, struct patch *out, struct skipped_sleds *skipped)
{
	const struct object *object = walk->object;
	struct code code = object_code(object, (uintptr_t)walk->sled.address);
	struct sled_shape shape;
	bool on;
	if (!TARGET_OPS.decode(code, walk->sled.kind, &shape)) {
		skipped->changed = true;
		return false;
	}
	if (TARGET_OPS.entry_must_lead &&
	    !TARGET_OPS.find_entry(object_code(object, (uintptr_t)walk->sled.function), &on)) {
		if (!skipped->displaced && sled_is_entry(walk->sled.kind))
			skipped->displaced = (uintptr_t)walk->sled.function;
		return false;
	}
	enum tag_kind kind = shape.kind == SLED_ENTRY  ? TAG_ENTRY
			     : shape.kind == SLED_EXIT ? TAG_EXIT
			     : shape.kind == SLED_TAIL ? tail_kind(object, shape.jump)
						       : TAG_ENTRY_ARGUMENT;
	uint32_t tag = tag_make(kind, object->first_id + walk->function - 1);
	enum trampoline_kind trampoline = choose_trampoline(object, &shape, tag);
	if (process_uses_coarse_clock(tag_function(tag)))
		trampoline = by_coarse_clock(trampoline);
	uintptr_t target = route(walk, trampoline);
	skipped->unreachable |= !target;
	TARGET_OPS.plan_patch(code, &shape, tag, target, out);
	return target;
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

static void run_phase(const struct object *object, bool on, enum phase phase,
		      struct skipped_sleds *skipped)
{
	uintptr_t low = UINTPTR_MAX, high = 0;
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);) {
		uint8_t *sled = (uint8_t *)(uintptr_t)walk.sled.address;
		struct patch patch;
		if (!is_changing(&walk, on))
			continue;
		if (phase != PHASE_BODIES &&
		    sled_is_entry(walk.sled.kind) != (phase == PHASE_ENTRIES))
			continue;
		if (!plan(&walk, &patch, skipped))
			continue;
		if (phase == PHASE_BODIES)
			write_body(sled, &patch);
		else if (!on || body_is_written(sled, &patch)) /* gold lists folded sleds twice */
			write_head(sled, on ? patch.on : patch.off, patch.head_size);
		low = MIN(low, (uintptr_t)sled);
		high = MAX(high, (uintptr_t)sled + PATCH_SIZE_LIMIT);
	}
	flush(object, low, high);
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

static long add_island(struct object *object, struct island_site site)
{
	for (size_t i = 0; i < ISLAND_LIMIT; i++)
		if (!object->islands.pages[i])
			return island_build(site, trampolines, TRAMPOLINE_COUNT,
					    &object->islands.pages[i]);
	return -ENOMEM;
}

/* One island serves all of an object, unless its code is too large for that. */
static long add_islands(struct object *object)
{
	const uint64_t reach = TARGET_OPS.reach;
	struct island_site whole = { object->start, object->size, reach };
	uint8_t **first = object->islands.pages;
	if (island_site_reaches(whole, (uintptr_t)(*first ? *first : (uint8_t *)trampoline_fast)))
		return 0;
	if (object->image) {
		*first = object->image->base + PLAN_ISLAND_OFFSET;
		return 0;
	}
	long error = *first ? -ENOMEM : add_island(object, whole);
	if (error != -ENOMEM)
		return error;
	uintptr_t failed = 0;
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);) {
		uintptr_t at = (uintptr_t)walk.sled.address;
		if (route(&walk, TRAMPOLINE_CUSTOM) ||
		    (failed && MAX(at, failed) - MIN(at, failed) < reach / RETRIES_IN_REACH))
			continue;
		failed = add_island(object, (struct island_site){ at, 0, reach }) ? at : 0;
		if (TARGET_OPS.long_reach && !route(&walk, TRAMPOLINE_GENERAL))
			add_island(object, (struct island_site){ at, 0, TARGET_OPS.long_reach });
	}
	return 0;
}

long patch_object(struct object *object, bool on, struct skipped_sleds *skipped)
{
	long error = add_islands(object);
	if (error)
		return error;
	if (!on && object->states)
		mark_turning_off(object);
	error = patch_set_writable(object, true);
	/* Exits go on before entries and off after them, so that every recorded call has an end. */
	if (!error && on) {
		run_phase(object, on, PHASE_BODIES, skipped);
		if (object->running)
			sync_cores();
		run_phase(object, on, PHASE_ENDS, skipped);
		run_phase(object, on, PHASE_ENTRIES, skipped);
	} else if (!error) {
		run_phase(object, on, PHASE_ENTRIES, skipped);
		run_phase(object, on, PHASE_ENDS, skipped);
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
	for (size_t i = 0; i < ISLAND_LIMIT; i++)
		island_free(object->islands.pages[i]);
	object->islands = (struct islands){ 0 };
}

bool patch_explain(const struct skipped_sleds *skipped, char out[SKIPPED_TEXT_SIZE])
{
	struct text text = text_in(out, SKIPPED_TEXT_SIZE);
	const struct compiler_bug *bug = TARGET_OPS.bugs;
	if (skipped->changed) {
		text_add(&text,
			 "some of its sleds were changed by a debugger, a tracer or a rewriter "
			 "such as BOLT");
	} else if (skipped->unreachable) {
		text_add(&text,
			 "its code is so large that some sleds cannot reach any free memory");
	} else if (skipped->displaced) {
		text_add(&text, "clang has moved code ahead of the entry sled of ");
		loader_name_function(skipped->displaced, &text);
		text_add_all(&text, TEXT_PARTS("; build with ", bug->flags[0], " ", bug->flags[1],
					       ", as 'fluoro cc' does"));
	}
	return skipped->changed || skipped->unreachable || skipped->displaced;
}
