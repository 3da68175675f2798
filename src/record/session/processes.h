/* The traced processes that are still running. The recorder learns of one from its first block, and
 * writes to the trace how it ended: by exit, by a signal, by exec, or not yet. A foreign process
 * is one in another pid namespace. The kernel cannot be asked after it, but its parent tells. */
#pragma once

#include "base/map.h"
#include "format/arena.h"
#include "record/session/exit_watch.h"
#include "trace/writer.h"

/* A pair of a pid_namespace, as in block_info, and a pid. For most processes that is the pid. */
typedef uint64_t process_key;

struct processes {
	struct trace_writer *writer;
	struct map running;      /* pid to the number of the traced program in it */
	struct map foreign;      /* likewise, by process_key */
	struct map foreign_keys; /* by the pid that they have here, where that is known */
	uint32_t latest_foreign;
	VEC(uint8_t) known; /* by number */
	VEC(uint64_t) ends; /* by number: in ticks, or 0 if that is not known */
	struct exit_watch watch;
	struct map pruned; /* as `running`, of those whose parents may yet say how they ended */
};

/* Notes the process that owns a block, if it is new. `block` is a private copy. */
void processes_add(struct processes *processes, const struct block_info *block);
/* A program started in a process: a traced one that ran there before has ended by exec. */
void processes_started(struct processes *processes, struct arena_start start);
/* A living process that calls itself `own_pid` was found to be `pid` here. */
void processes_locate(struct processes *processes, uint32_t own_pid, pid_t pid);
/* `ticks` is 0 if the time is not known. */
void processes_reaped(struct processes *processes, process_key key, int wait_status,
		      uint64_t ticks);
/* Finds those that have ended as the children of others. */
void processes_prune(struct processes *processes);
bool processes_thread_is_gone(const struct processes *processes, const struct block_info *block);
/* Whether the block's process has ended, though its parent has not waited for it. */
bool processes_is_zombie(const struct block_info *block);
/* When a process ended, in ticks; 0 if it was not seen to. */
uint64_t processes_end_of(const struct processes *processes, uint32_t number);
/* Notes the rest as still running. */
void processes_finish(struct processes *processes, uint64_t ticks);
void processes_free(struct processes *processes);
