/* The images of format/plan.h that are in this process. A thread may be in a stub long after its
 * recording has ended, so an image stays for as long as its object is loaded, and a later recording
 * with the same plan uses it again. Debuggers learn of each through GDB's interface for generated
 * code. The list changes only under the patching lock. */
#pragma once

#include "format/plan.h"
#include "runtime/patch/object.h"

struct stub_image {
	uint8_t *base; /* NULL marks an unused entry */
	size_t size;
	ElfW(Phdr) segments[2]; /* a copy, for an unwinder that looks while the image is unmapped */
	const struct link_map *link; /* of its object; NULL for the program */
	struct object host;          /* where that object's code is */
	bool has_lasting;            /* its lasting detours are in place */
	struct debugger_entry {
		struct debugger_entry *next, *previous;
		const uint8_t *file;
		uint64_t size;
	} for_debugger;
};

/* Gives the image of the plan in that shared memory segment, and the plan's first function id.
 * Returns 0 or a negated error number. */
long stub_images_load(uint32_t segment, const struct link_map *link, const struct object *host,
		      struct stub_image **out, uint32_t *first_id);
/* After the object was unloaded. */
void stub_images_forget(const struct link_map *link);
/* The one after `previous`, which may be NULL; or NULL. Safe in a signal handler. */
struct stub_image *stub_images_next(struct stub_image *previous);

/* The index of unwind rules for this address, if it is in the image or is one of its relays; or
 * NULL. Safe in a signal handler. */
const void *stub_image_unwind_index(const struct stub_image *image, uintptr_t address);

/* How much further from its object the image is than it was planned to be. */
static inline intptr_t stub_image_shift(const struct stub_image *image)
{
	return (intptr_t)((uintptr_t)image->base - image->host.bias -
			  (uintptr_t)plan_of(image->base)->origin);
}
