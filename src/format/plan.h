/* A plan says how to trace one object's functions that have no sleds. The recorder makes it, and
 * the runtime applies it without decoding any instruction.
 *
 * A few instructions at each entry and exit are replaced by a detour: a jump to a stub, which holds
 * an ordinary sled and a copy of those instructions.
 *
 *   f:  jmp stub  ------->  stub:  entry sled
 *       ...       <---.            the moved instructions
 *                      `---------  jmp back
 *
 * The plan's first part is the image, a small ELF file with the stubs, their sled map and their
 * unwind tables. The runtime copies it to memory near the object, and from then on switches those
 * sleds like any others. The image is planned for the link-time address `origin`, and the fixups
 * that follow it correct it for the place that it gets. */
#pragma once

#include "format/common.h"

enum {
	PLAN_HEADER_OFFSET = 256, /* in the image, after the ELF headers */
	/* From here to the stubs, the runtime writes the jumps that lead to its trampolines. */
	PLAN_ISLAND_OFFSET = 2048,
	PLAN_STUBS_OFFSET = 4096,
	DETOUR_SIZE_LIMIT = 8,
	PLAN_SIZE_LIMIT = 1 << 30,
};

/* The ELF header's padding holds this, which tells an image from any other memory. */
#define PLAN_MARK "stubs"

enum fixup_kind {
	FIXUP_NONE,
	FIXUP_OBJECT_ADDRESS, /* 64 bits that hold a link-time address of the object */
	FIXUP_IMAGE_ADDRESS,  /* the same, of the image */
	FIXUP_OBJECT_OFFSET,  /* 32 bits that hold the distance from the image to the object */
	/* From here on they are distances between the two, encoded as arch_ops.relocate knows. */
	FIXUP_DISTANCE,
};

struct plan_fixup {
	uint32_t offset, kind;
};

/* Bytes of the object's code that are replaced. */
struct detour {
	uint64_t address;
	uint8_t original[DETOUR_SIZE_LIMIT], patched[DETOUR_SIZE_LIMIT];
	uint8_t size;
	uint8_t fixup_kind, fixup_offset; /* in `patched` */
	uint8_t unused[5];
};

struct plan_function {
	uint32_t stub; /* the offset of its entry sled; these ascend */
	/* Its own detours, each of which one store can undo while threads run. */
	uint32_t first_detour, detour_count;
	uint32_t needs_lasting; /* it depends on some of the lasting detours too */
	/* For an import: the offsets of its name, and of its jump after the sleds. Otherwise 0. */
	uint32_t import_name, import_jump;
};

/* A part of the image. */
struct plan_table {
	uint32_t offset, count;
};

struct plan {
	uint64_t identity; /* the same for plans that differ only in `first_id` */
	uint64_t origin;
	uint64_t object_start, object_size; /* all that the stubs must reach */
	uint32_t first_id;
	uint32_t image_size;
	struct plan_table code, sleds, functions, detours, fixups;
	/* A relay is a jump in the object's code that is not where the code it stands for was. This
	 * is an index like .eh_frame_hdr, with the unwind rules for the first byte of each. */
	struct plan_table relay_index;
	/* The first detours are the lasting ones. A thread may stand in one, or need it to get past
	 * another, so they are undone only while no thread runs. */
	uint32_t lasting_count;
	uint32_t atomic_block; /* one store can change running code within such a block */
	uint32_t
		imitates_calls; /* a stub makes up a return address, which a shadow stack forbids */
};

/* An index has a head, and then pairs of 32-bit offsets from itself: to code, and to its rules. */
enum { UNWIND_INDEX_HEAD_SIZE = 12, UNWIND_INDEX_PAIR_SIZE = 8 };

#define plan_items(image, type, table) ((const type *)(const void *)((image) + (table).offset))

static inline const struct plan *plan_of(const uint8_t *image)
{
	return (const struct plan *)(const void *)(image + PLAN_HEADER_OFFSET);
}
