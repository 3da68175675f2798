/* The parts of the arena that this process has mapped. Every mapping counts against the program's
 * limits on address space and locked memory, so it holds only the header, a page of each segment,
 * and the extents whose blocks it has needed.
 *
 * Segments are attached only at the start, since the program may later lose the right to do so.
 * The page that is kept is an anchor: mremap makes new mappings of a segment from any old one, and
 * checks no user, path or namespace. Safe in a signal handler. */
#pragma once

#include "format/arena.h"
#include "format/capture.h"
#include "runtime/buffer/backend.h"

/* Maps the header and the first extents. NULL on failure, with a negated error number in `error`.
 */
struct arena *arena_map_open(uint64_t id, uint32_t block_count, long *error);
/* The bitmap of skipped functions, as far as that id, or NULL. An earlier result is then invalid.
 * Call it under the patching lock. */
const uint32_t *arena_map_skipped(uint32_t last_id);
/* The capture lists, if the arena has any. */
const struct capture_table *arena_map_captures(void);

/* Claims a free block: a mapped one if there is one. Returns 0, -EAGAIN if all are taken, or the
 * error that kept a free one from being mapped. `fresh` says on entry that the caller is willing to
 * map the block's pages, and on return that it should. */
long arena_map_claim(struct thread_block *out, bool *fresh);
/* Says that a claimed block's thread has left it. */
void arena_map_leave(const struct thread_block *block);
/* A child has none of its parent's blocks. */
void arena_map_forked(void);

/* Unmaps the extents that no thread can write to. */
void arena_map_trim(void);
/* Undoes what mlockall did to these mappings, so that the limit is all the program's. */
void arena_map_unlock(void);
/* Lets go of the segments. Zeroed memory replaces whatever a thread may still use. */
void arena_map_close(void);
