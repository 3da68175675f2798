/* The interface of a buffer back end, which gives threads empty blocks and takes full ones back.
 * arena_backend.c passes them to `fluoro record`, and file_backend.c writes the trace by itself.
 * XRay's modes have a third. All of its functions but `describe` and `finish` may run in a signal
 * handler, and those that handle blocks are called with signals blocked. */
#pragma once

#include "format/chunk.h"
#include "runtime/sys/image.h"

struct object;

struct thread_block {
	struct block_info *info; /* NULL if the thread has no block */
	struct slot *slots;
	uint32_t capacity;
	uint32_t extent; /* of the arena */
};

struct backend {
	struct session *session;
	struct wide_count *dropped;
	bool ids_local;         /* this process is in another pid namespace than the recorder */
	uint32_t pid_namespace; /* as in block_info */
	struct wide_count *capture_ticks; /* only with a recorder, as are capture lists */

	/* Hands out zeroed slots, and leaves `info` for the caller to fill. False if there are none
	 * at the moment. `first` is set for a thread's first block, which may be small. */
	bool (*take)(struct thread_block *out, bool first);
	/* Takes back a block whose `used` is set. Its holes may still be filled afterwards. */
	void (*give)(const struct thread_block *block);
	/* Optional: false while `take` is sure to fail. Signals are not blocked. */
	bool (*may_have_blocks)(void);
	/* Puts an object's names in the trace. Returns its first function id, or 0 to skip it. */
	uint32_t (*describe)(const struct object *object, const struct image *image,
			     const char *path);
	/* Optional. Returns the id + 1 of the segment with the object's plan, or 0 for none. */
	uint32_t (*plan)(const struct image *image, const char *path, bool is_program);
	/* Optional. Before function ids up to this one are used; false if they cannot be. */
	bool (*admit_ids)(uint32_t last_id, const char *path);
	void (*warn)(const char *message);
	/* Called when the process joins the recording: at the start, and in each forked child. */
	void (*join)(uint32_t process, bool forked);
	void (*report_pause)(bool paused, uint64_t ticks);
	/* These six are optional. Only a back end with a recorder has them. */
	bool (*want_function)(const char *pattern);      /* false if it matches none */
	void (*request_snapshot)(void);                  /* a NOTE_SNAPSHOT has been written */
	void (*report_probe)(uint32_t ticks);            /* what PROBE_SAMPLE_EVENTS events took */
	bool (*recorder_is_gone)(void);                  /* if so, it also stops the recording */
	void (*report_patching)(uint64_t ns, bool over); /* `over`: all sleds are off for good */
	void (*report_child)(uint32_t pid, int status);  /* it has ended, as waitpid says */
	/* Optional: the program is exiting, though more events may follow. */
	void (*finish)(void);
};

/* NULL if there is nothing to record to. They say why, if the user can act on it. */
struct backend *arena_backend_open(uint64_t segment, uint64_t blocks);
struct backend *file_backend_open(const char *pattern);
