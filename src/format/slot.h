/* What a traced thread writes. Each event is a 16-byte slot, and slots are written into blocks that
 * belong to one thread at a time. A note is an event with a payload, which takes further slots.
 * Assembly includes this file too.
 *
 *   a slot:   zero --reserve--> hole --store the tag--> filled
 *   a block:  FREE --open--> OPEN --close--> CLOSED --empty and zero--> FREE
 *
 * The thread reserves a slot by moving its cursor, atomically against its own signal handlers. It
 * stores the tag last, and opens and closes the block, all with release order. The consumer loads
 * tags and `state` with acquire, so it may read an open block up to the first hole. A closed block
 * can still have a hole, if a signal handler interrupted an event and then filled the block. The
 * consumer then waits for the tag, or for the thread to end, before it frees the block. */
#pragma once

#define SLOT_SIZE 16
#define SLOT_TICKS_OFFSET 6
#define SLOT_TAG_OFFSET 12
#define TAG_ENTRY_TO_SITE 9
#define TAG_ENTRY_NUMBER 1
#define ENTRY_TAG_KINDS 0x82 /* a bit each */
#define TAG_COMPUTED_TO_TAIL (-5)
#define TAG_COMPUTED_TO_WATCHED 1
/* An exit with no function: the untraced code that a watched tail call led to has returned. */
#define TAG_RETURN 2

/* A block's slots end at a multiple of BLOCK_SPAN, and none lies in the first BLOCK_GUARD bytes of
 * a span. So the address of a reserved slot is enough to tell whether the block had room. A
 * separate limit would not do: a signal handler could change it between two reads. */
#define BLOCK_SPAN 0x10000
#define BLOCK_GUARD 0x1000
#define BLOCK_ROOM_MASK (BLOCK_SPAN - BLOCK_GUARD)
#define BLOCK_SLOTS ((BLOCK_SPAN - BLOCK_GUARD) / SLOT_SIZE)

#ifndef __ASSEMBLER__

#include "format/common.h"

/* Little-endian on every CPU: 48 bits of stack pointer, 48 bits of clock, and the tag. The tag
 * is written last and is never zero, so a slot that was reserved but not filled is a hole. */
struct slot {
	uint8_t body[SLOT_TAG_OFFSET];
	uint32_t tag;
};

#define SLOT_FIELD_MASK ((UINT64_C(1) << 48) - 1)

/* The low bits of a tag. The rest is a function id, or a note's type and size. */
enum tag_kind {
	TAG_ENTRY = 1,
	TAG_EXIT,
	TAG_TAIL,     /* jumps to a traced function; has no time if its clock field is 0 */
	TAG_TAIL_OUT, /* jumps to untraced code, whose return will not be seen */
	TAG_NOTE,     /* followed by its payload in TAG_DATA slots */
	TAG_DATA,
	/* These two occur in patched code only; the runtime turns them into others. */
	TAG_ENTRY_ARGUMENT,
	TAG_TAIL_COMPUTED,
	TAG_TAIL_WATCHED, /* jumps to untraced code, and a TAG_RETURN will follow; has no time */
	/* Comes before an entry. In place of a stack pointer, it has the distance from that sled to
	 * the return address; it has no time. */
	TAG_SITE,
};

_Static_assert(TAG_ENTRY + TAG_ENTRY_TO_SITE == TAG_SITE && TAG_EXIT == TAG_RETURN &&
		       TAG_ENTRY == TAG_ENTRY_NUMBER &&
		       ENTRY_TAG_KINDS == (1 << TAG_ENTRY | 1 << TAG_ENTRY_ARGUMENT) &&
		       TAG_TAIL_COMPUTED + TAG_COMPUTED_TO_TAIL == TAG_TAIL &&
		       TAG_TAIL_COMPUTED + TAG_COMPUTED_TO_WATCHED == TAG_TAIL_WATCHED,
	       "for the trampolines");

enum {
	TAG_KIND_BITS = 4,
	NOTE_TYPE_BITS = 8,
	FUNCTION_ID_LIMIT = 1 << 24,
	NOTE_SIZE_LIMIT = 32768 + 16,
	PAYLOAD_SIZE_LIMIT = 32768,
	MARK_NAME_LIMIT = 256,
	THREAD_NAME_LIMIT = 63,
	SPAN_DEPTH_LIMIT = 64,
};

/* Integers in a payload are 64-bit little-endian. */
enum note_type {
	NOTE_PROCESS = 1,  /* the arguments of the program, each ending in NUL */
	NOTE_THREAD,       /* stack low, stack high, fork token or 0, name */
	NOTE_THREAD_EXIT,  /* name */
	NOTE_EXIT,         /* the status given to exit() */
	NOTE_FORK,         /* fork token: the child names it to inherit the open calls */
	NOTE_STACK,        /* low, high: given to makecontext */
	NOTE_SIGNAL_STACK, /* low, high: given to sigaltstack */
	NOTE_SWITCH,       /* the stack pointer that the thread is about to take */
	NOTE_CALL_OVER,    /* a stack pointer: the call entered there has returned */
	NOTE_TAIL_ARRIVED, /* the last TAG_TAIL_OUT led to the entry that comes next */
	NOTE_ARGUMENT,     /* the first argument of the call just entered */
	NOTE_CUSTOM,       /* full size, then up to PAYLOAD_SIZE_LIMIT bytes */
	NOTE_TYPED,        /* full size, type, then up to PAYLOAD_SIZE_LIMIT bytes */
	NOTE_UNWOUND,    /* a stack pointer: a catch or longjmp has left the calls at or below it */
	NOTE_RETURNED,   /* version 1 wrote this, with a stack pointer, in place of TAG_RETURN */
	NOTE_INSTANT,    /* a value, a name */
	NOTE_SPAN_BEGIN, /* a value, a name */
	NOTE_SPAN_END,
	NOTE_THREAD_NAME, /* the name given to fluoro_name_thread */
	NOTE_SNAPSHOT,
	/* The time between these two went to the runtime's own work, such as a change of block. */
	NOTE_BUSY_BEGIN,
	NOTE_BUSY_END,
	NOTE_THREAD_RENAMED, /* the id of a thread of this process, its name in the kernel */
	/* What a capture list has read: just after an entry, and just before an exit or return. */
	NOTE_ARGUMENTS,
	NOTE_RESULT,
};

static inline uint32_t tag_make(enum tag_kind kind, uint32_t function)
{
	return function << TAG_KIND_BITS | kind;
}

static inline enum tag_kind tag_kind(uint32_t tag)
{
	return tag & ((1 << TAG_KIND_BITS) - 1);
}

/* Sets of kinds, a bit each. */
#define UNTIMED_TAG_KINDS (1U << TAG_TAIL | 1U << TAG_TAIL_WATCHED)
#define CALL_TAG_KINDS (UNTIMED_TAG_KINDS | 1U << TAG_ENTRY | 1U << TAG_EXIT | 1U << TAG_TAIL_OUT)

/* Whether it is an entry, an exit or a tail call. */
static inline bool tag_is_call(uint32_t tag)
{
	return CALL_TAG_KINDS >> tag_kind(tag) & 1;
}

/* Another event tells when such a call ends, so no clock need be read. */
static inline bool tag_needs_no_time(uint32_t tag)
{
	return UNTIMED_TAG_KINDS >> tag_kind(tag) & 1;
}

static inline uint32_t tag_function(uint32_t tag)
{
	return tag >> TAG_KIND_BITS;
}

static inline uint32_t tag_make_note(enum note_type type, uint32_t size)
{
	return tag_make(TAG_NOTE, size << NOTE_TYPE_BITS | type);
}

static inline enum note_type tag_note_type(uint32_t tag)
{
	return tag_function(tag) & ((1 << NOTE_TYPE_BITS) - 1);
}

static inline bool tag_is_arguments(uint32_t tag)
{
	return tag_kind(tag) == TAG_NOTE && tag_note_type(tag) == NOTE_ARGUMENTS;
}

static inline bool tag_is_values(uint32_t tag)
{
	_Static_assert(NOTE_ARGUMENTS % 2 == 0 && NOTE_RESULT == NOTE_ARGUMENTS + 1,
		       "one bit differs");
	const uint32_t mask = (1 << (TAG_KIND_BITS + NOTE_TYPE_BITS)) - 1 - (1 << TAG_KIND_BITS);
	return (tag & mask) == tag_make_note(NOTE_ARGUMENTS, 0);
}

static inline uint32_t tag_note_size(uint32_t tag)
{
	return tag_function(tag) >> NOTE_TYPE_BITS;
}

static inline uint32_t note_data_slots(uint32_t size)
{
	return (size + SLOT_TAG_OFFSET - 1) / SLOT_TAG_OFFSET;
}

static inline uint32_t slot_tag(const struct slot *slot)
{
	return le32toh(load_acquire(&slot->tag));
}

static inline uint64_t slot_sp(const struct slot *slot)
{
	return load_le64(slot) & SLOT_FIELD_MASK;
}

static inline uint64_t slot_ticks(const struct slot *slot)
{
	return load_le64(slot->body + 4) >> 16;
}

static inline void slot_fill(struct slot *slot, uint32_t tag, uint64_t sp, uint64_t ticks)
{
	store_le64(slot->body, (sp & SLOT_FIELD_MASK) | ticks << 48);
	store_le32(slot->body + 8, (uint32_t)(ticks >> 16));
	store_release(&slot->tag, htole32(tag));
}

/* Ticks from the full clock value `from` to a slot's 48-bit time. An event that a signal handler
 * interrupted can be a little earlier than the one before it. That counts as no time passing. */
static inline uint64_t ticks_elapsed(uint64_t from, uint64_t low_ticks)
{
	uint64_t elapsed = (low_ticks - from) & SLOT_FIELD_MASK;
	return elapsed > SLOT_FIELD_MASK - (UINT64_C(1) << 42) ? 0 : elapsed;
}

/* The number of slots up to the last one that was filled. */
static inline uint32_t slots_filled(const struct slot *slots, uint32_t capacity)
{
	while (capacity && !slot_tag(&slots[capacity - 1]))
		capacity--;
	return capacity;
}

static inline bool slots_have_hole(const struct slot *slots, uint32_t count)
{
	while (count && slot_tag(&slots[count - 1]))
		count--;
	return count;
}

enum block_state { BLOCK_FREE, BLOCK_OPEN, BLOCK_CLOSED };

/* Describes a block, in the writer's byte order. A stream is the sequence of one thread's slots. */
struct block_info {
	uint32_t state;
	uint32_t used; /* slots reserved; valid once closed */
	uint32_t stream, process;
	uint32_t pid, tid;
	uint32_t last;          /* closed because its thread is ending */
	uint32_t ids_local;     /* pid and tid are not valid outside the process */
	uint64_t position;      /* slots that the stream wrote or dropped before this block */
	uint64_t ticks;         /* the full clock when the block was opened */
	uint32_t pid_namespace; /* its inode, if it is known not to be the recorder's; or 0 */
	uint32_t unused[3];
};

#endif
