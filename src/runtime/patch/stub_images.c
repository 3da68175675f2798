#include "runtime/patch/stub_images.h"

#include <sys/shm.h>

#include "arch/port.h"
#include "runtime/patch/island.h"
#include "runtime/patch/patch.h"
#include "runtime/sys/sys.h"

static struct stub_image *images;
static size_t image_count;

/* Debuggers look for these two names, and stop in the function to read the variable. */
enum { DEBUGGER_ADD = 1, DEBUGGER_REMOVE };
// NOLINTBEGIN(bugprone-reserved-identifier)
static volatile struct {
	uint32_t version, action;
	struct debugger_entry *changed, *first;
} __jit_debug_descriptor = { .version = 1 };

static __attribute__((noinline, used)) void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory");
}
// NOLINTEND(bugprone-reserved-identifier)

static void tell_debugger(struct debugger_entry *entry, uint32_t action)
{
	if (action == DEBUGGER_ADD) {
		entry->next = __jit_debug_descriptor.first;
		__jit_debug_descriptor.first = entry;
	} else if (entry->previous) {
		entry->previous->next = entry->next;
	} else {
		__jit_debug_descriptor.first = entry->next;
	}
	if (entry->next)
		entry->next->previous = action == DEBUGGER_ADD ? entry : entry->previous;
	__jit_debug_descriptor.changed = entry;
	__jit_debug_descriptor.action = action;
	__jit_debug_register_code();
}

struct stub_image *stub_images_next(struct stub_image *previous)
{
	for (size_t i = previous ? (size_t)(previous - images) + 1 : 0;
	     i < load_acquire(&image_count); i++)
		if (load_acquire(&images[i].base))
			return &images[i];
	return NULL;
}

static void apply_fixups(uint8_t *base, const uint8_t *source, uintptr_t bias)
{
	const struct plan *plan = plan_of(source);
	const struct plan_fixup *fixups = plan_items(source, struct plan_fixup, plan->fixups);
	int64_t shift = (int64_t)((uintptr_t)base - bias - plan->origin);
	for (const struct plan_fixup *fixup = fixups; fixup < fixups + plan->fixups.count;
	     fixup++) {
		uint8_t *field = base + fixup->offset;
		if (fixup->kind >= FIXUP_DISTANCE)
			TARGET_OPS.relocate(field, fixup->kind, -shift);
		else if (fixup->kind == FIXUP_OBJECT_OFFSET)
			store_le32(field, load_le32(field) - (uint32_t)shift);
		else
			store_le64(field, load_le64(field) + (fixup->kind == FIXUP_IMAGE_ADDRESS
								      ? (uintptr_t)base
								      : bias));
	}
	struct detour *detours = (struct detour *)(void *)(base + plan->detours.offset);
	for (struct detour *detour = detours; detour < detours + plan->detours.count; detour++)
		if (detour->fixup_kind)
			TARGET_OPS.relocate(detour->patched + detour->fixup_offset,
					    detour->fixup_kind, shift);
}

static long map_image(const uint8_t *source, struct stub_image *image)
{
	const struct plan *plan = plan_of(source);
	struct island_site site = { image->host.bias + (uintptr_t)plan->object_start,
				    (uintptr_t)plan->object_size, TARGET_OPS.reach };
	uint8_t *base = island_map(site, plan->image_size);
	if (!base)
		return -ENOMEM;
	memcpy(base, source, plan->image_size);
	apply_fixups(base, source, image->host.bias);
	patch_write_island(base + PLAN_ISLAND_OFFSET);
	port_flush_code(base, plan->image_size);
	long error = sys_protect((uintptr_t)base, plan->image_size, PROT_READ | PROT_EXEC);
	if (error) {
		sys_unmap(base, plan->image_size);
		return error;
	}
	memcpy(image->segments, base + sizeof(ElfW(Ehdr)), sizeof image->segments);
	image->size = plan->image_size;
	image->for_debugger = (struct debugger_entry){ .file = base, .size = image->size };
	store_release(&image->base, base);
	tell_debugger(&image->for_debugger, DEBUGGER_ADD);
	return 0;
}

static long find_or_map(const uint8_t *source, const struct link_map *link,
			const struct object *host, struct stub_image **out)
{
	for (*out = NULL; (*out = stub_images_next(*out));)
		if ((*out)->link == link &&
		    plan_of((*out)->base)->identity == plan_of(source)->identity)
			return 0;
	size_t index = 0;
	while (index < image_count && images[index].base)
		index++;
	if (index == OBJECT_LIMIT)
		return -ENOSPC;
	if (!sys_allocate_once(&images, OBJECT_LIMIT * sizeof *images))
		return -ENOMEM;
	*out = &images[index];
	**out = (struct stub_image){ .link = link, .host = *host };
	store_release(&image_count, MAX(image_count, index + 1));
	return map_image(source, *out);
}

long stub_images_load(uint32_t segment, const struct link_map *link, const struct object *host,
		      struct stub_image **out, uint32_t *first_id)
{
	long source = sys(SYS_shmat, segment, NULL, SHM_RDONLY);
	if (sys_failed(source))
		return source;
	*first_id = plan_of((const uint8_t *)source)->first_id;
	long error = find_or_map((const uint8_t *)source, link, host, out);
	sys(SYS_shmdt, source);
	return error;
}

const void *stub_image_unwind_index(const struct stub_image *image, uintptr_t address)
{
	const uint8_t *base = load_relaxed(&image->base);
	if (address - (uintptr_t)base < image->size)
		return base + image->segments[1].p_vaddr;
	if (!image->has_lasting || address - image->host.start >= image->host.size)
		return NULL;
	struct plan_table relays = plan_of(base)->relay_index;
	const uint8_t *index = base + relays.offset;
	for (uint32_t low = 0, high = relays.count; low < high;) {
		uint32_t middle = (low + high) / 2;
		uintptr_t relay =
			(uintptr_t)index +
			(uintptr_t)(int32_t)load_le32(index + UNWIND_INDEX_HEAD_SIZE +
						      (size_t)middle * UNWIND_INDEX_PAIR_SIZE);
		if (relay == address)
			return index;
		if (relay < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

void stub_images_forget(const struct link_map *link)
{
	for (struct stub_image *image = NULL; (image = stub_images_next(image));) {
		uint8_t *base = image->base;
		if (image->link != link)
			continue;
		tell_debugger(&image->for_debugger, DEBUGGER_REMOVE);
		store_release(&image->base, NULL);
		sys_unmap(base, image->size);
	}
}
