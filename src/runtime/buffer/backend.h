/* Where blocks come from and where they go: to `fluoro record`, or into a file. */
#pragma once

#include "format/chunk.h"
#include "runtime/sys/image.h"

struct object;

struct thread_block {
	struct block_info *info; /* NULL if the thread has no block */
	struct slot *slots;
	uint32_t capacity;
};

/* All but `describe` and `finish` is called on a sled's path, with signals blocked. */
struct backend {
	struct session *session;
	struct wide_count *dropped;
	bool ids_local; /* this process's pid means nothing to the others */

	/* Hands out zeroed slots, and leaves `info` for the caller to fill. False if there are
	 * none just now. `first` says that the thread may never need many. */
	bool (*take)(struct thread_block *out, bool first);
	/* Takes back a block whose `used` is set. Its holes may still be filled afterwards. */
	void (*give)(const struct thread_block *block);
	/* Optional: false while `take` is sure to fail. Signals are not blocked. */
	bool (*may_have_blocks)(void);
	/* Makes an object's names known. Returns its first function id, or 0 to leave it alone. */
	uint32_t (*describe)(const struct object *object, const struct image *image,
			     const char *path);
	void (*warn)(const char *message);
	/* This is a new process. The first call comes at the start, and later ones after a fork. */
	void (*join)(uint32_t process, bool forked);
	void (*report_pause)(bool paused, uint64_t ticks);
	/* Optional, where there is a recorder: */
	bool (*want_function)(const char *pattern);      /* false if it matches none */
	void (*request_snapshot)(void);                  /* a NOTE_SNAPSHOT has been written */
	void (*report_probe)(uint32_t ticks);            /* of PROBE_SAMPLE_EVENTS events */
	bool (*recorder_is_gone)(void);                  /* stops the process if that has gone */
	void (*report_patching)(uint64_t ns, bool over); /* the sleds are as ordered, or all off */
	/* Optional: the program is exiting, though more events may follow. */
	void (*finish)(void);
};

/* NULL, after saying why where that helps, if there is nothing to record to. */
struct backend *arena_backend_open(uint64_t segment, uint64_t blocks);
struct backend *file_backend_open(const char *pattern);
