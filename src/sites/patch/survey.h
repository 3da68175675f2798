/* What is known of an object's code. The code is divided into regions: a region is what one unwind
 * entry or symbol covers, so a function or a part of one. Each byte has marks, which say where
 * instructions start and how control can get there.
 *
 * regions.c finds the regions, survey.c decodes them, and labels.c finds the places that only data
 * leads to. A mark that forbids patching may be false, but none is ever missing on purpose. */
#pragma once

#include "base/map.h"
#include "object/symbols.h"
#include "sites/patch/unwind_entries.h"

enum mark {
	MARK_START = 1 << 0,       /* of an instruction */
	MARK_CALL = 1 << 1,        /* the instruction is a call */
	MARK_ENDS_FLOW = 1 << 2,   /* the next one does not run after it */
	MARK_PADDING = 1 << 3,     /* it is of a kind that fills gaps */
	MARK_FIXED = 1 << 4,       /* it must stay where it is */
	MARK_JUMPED = 1 << 5,      /* a direct jump leads here */
	MARK_PINNED = 1 << 6,      /* control comes here in a way that cannot be redirected */
	MARK_CALLED = 1 << 7,      /* a direct call leads here */
	MARK_LABEL = 1 << 8,       /* code or data holds this address */
	MARK_READ = 1 << 9,        /* code reads it as data */
	MARK_FLAGS_USED = 1 << 10, /* a caller reads the flags that the function here returns */
	MARK_DEAD = 1 << 11,       /* padding that never runs */
	MARK_MAY_FAULT = 1 << 12,
	/* placement.c sets these. */
	MARK_MOVED = 1 << 13,
	MARK_ABSORBED = 1 << 14, /* all jumps that lead here are moved */
	MARK_RELAY = 1 << 15,    /* holds the long jump that a hop leads to */
};

/* A return, an indirect jump, or a direct jump that leaves its region or goes back to its entry. */
struct transfer {
	struct instruction instruction;
	uint8_t frame;       /* an enum frame_state */
	bool after_epilogue; /* the stack last moved up, if at all */
};

/* A way from one region into another, other than a call. */
struct edge {
	uint64_t from, to; /* the regions' indexes */
	uint64_t target;
	enum { EDGE_PLAIN, EDGE_CONDITIONAL, EDGE_INNER /* cannot be a tail call */ } kind;
};

struct slice {
	uint32_t first, count;
};

struct region {
	uint64_t start, end;
	uint64_t entry; /* `start`, or after the landing instruction that is there */
	const struct unwind_entry *unwind; /* or NULL */
	const char *name;                  /* mangled, or NULL */
	const char *fault;                 /* why its code cannot be trusted, or NULL */
	struct slice transfers;
	uint32_t offset_tables, address_tables; /* of its switches */
	uint32_t function;                      /* its index + 1; functions.c sets it */
	bool is_wanted, has_sleds;
	bool has_no_caller; /* like _start, so it is no function */
	bool is_examined;   /* every way into it is known */
	bool is_queued, is_decoded;
	bool is_part; /* of a function that starts elsewhere */
	bool has_labels, uses_red_zone, reads_flags_first;
};

struct data_reference {
	uint64_t address;
	uint32_t region;
};

typedef VEC(uint64_t) address_vec;

struct survey {
	const struct binary *binary;
	const struct rewrite_ops *ops;
	unwind_entry_vec unwind_entries;
	VEC(struct region) regions; /* by address */
	uint64_t start, size;
	uint16_t *marks;
	VEC(struct transfer) transfers;
	VEC(struct edge) edges;
	VEC(struct data_reference) references; /* each region's are together */
	address_vec data_starts;               /* every address in data that code refers to */
	struct map address_tables;             /* the addresses of those that are switches' */
	VEC(struct instruction) slot_uses;     /* calls and jumps through, and loads of, `slots` */
	const struct map *slots;               /* set by the caller: addresses of imports' slots */
	VEC(uint32_t) queue;                   /* the regions to decode */
	size_t decoded;                        /* of those */
};

/* Finds the regions. The caller then sets `is_wanted` and `has_sleds`. */
bool survey_open(const struct binary *binary, const struct symbols *symbols, struct survey *out,
		 struct error *err);
/* Decodes the wanted regions and whatever bears on them, or else all. */
void survey_decode_wanted(struct survey *survey, bool all);
void survey_close(struct survey *survey);

/* NULL if no region holds the address. */
struct region *survey_region(const struct survey *survey, uint64_t address);
/* The bytes from here to the next section of code, if they lie between two that are close. */
struct code survey_gap(const struct survey *survey, uint64_t address);
/* False if no instruction can be decoded there. */
bool survey_instruction(const struct survey *survey, uint64_t address, struct instruction *out);

/* For survey.c and labels.c. */
void survey_queue(struct survey *survey, struct region *region);
void survey_decode_queued(struct survey *survey);
void survey_add_edge(struct survey *survey, const struct region *from, struct edge edge);
void labels_mark_stored(struct survey *survey);
void labels_follow_tables(struct survey *survey);

static inline uint16_t marks_at(const struct survey *survey, uint64_t address)
{
	return address - survey->start < survey->size ? survey->marks[address - survey->start] : 0;
}

static inline void marks_add(struct survey *survey, uint64_t address, unsigned marks)
{
	if (address - survey->start < survey->size)
		survey->marks[address - survey->start] |= (uint16_t)marks;
}

static inline bool region_holds(const struct region *region, uint64_t address)
{
	return address >= region->start && address < region->end;
}

static inline uint32_t region_index(const struct survey *survey, const struct region *region)
{
	return (uint32_t)(region - survey->regions.items);
}

/* These two step through a region that has been decoded. */
static inline uint64_t region_next(const struct survey *survey, const struct region *region,
				   uint64_t address)
{
	while (++address < region->end && !(marks_at(survey, address) & MARK_START))
		continue;
	return address;
}

static inline uint64_t region_previous(const struct survey *survey, const struct region *region,
				       uint64_t address)
{
	while (--address > region->start && !(marks_at(survey, address) & MARK_START))
		continue;
	return address;
}

#define slice_each(item, vec, slice)                                                               \
	for (__typeof__(*(vec)->items) *(item) = (slice).count ? (vec)->items + (slice).first      \
							       : NULL;                             \
	     (item) && (item) < (vec)->items + (slice).first + (slice).count; (item)++)

/* These two are for items that begin with a 64-bit key, such as an address. */
int compare_addresses(const void *left, const void *right);
size_t count_keys_below(const void *sorted, size_t count, size_t item_size, uint64_t key);
#define keys_below(vec, key) count_keys_below((vec)->items, (vec)->count, vec_item_size(vec), key)
