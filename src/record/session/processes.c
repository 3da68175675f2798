#include "record/session/processes.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "record/session/proc.h"

enum { PROCESS_LIMIT = 1 << 24, PRUNED_LIMIT = 1024 };

static void end_process(struct processes *processes, uint32_t pid, enum ending_kind kind, int code,
			uint64_t ticks)
{
	uint8_t payload[] = { (uint8_t)kind, 0, 0 };
	uint32_t number = (uint32_t)map_take(&processes->running, pid);
	struct chunk_header header = {
		.type = CHUNK_ENDING, .process = number, .pid = pid, .last_ticks = ticks
	};
	if (!number)
		return;
	exit_watch_take(&processes->watch, pid, &(int){ 0 });
	vec_extend(&processes->ends, (size_t)number + 1);
	processes->ends.items[number] = ticks;
	trace_writer_chunk(processes->writer, header, payload,
			   (size_t)(store_varint(payload + 1, (uint8_t)code) - payload));
}

void processes_add(struct processes *processes, const struct block_info *block)
{
	if (!block->process || block->process >= PROCESS_LIMIT)
		return;
	vec_extend(&processes->known, (size_t)block->process + 1);
	if (processes->known.items[block->process])
		return;
	processes->known.items[block->process] = true;
	if (block->ids_local) {
		processes->latest_foreign = block->process;
	} else if (block->process > map_get(&processes->running, block->pid)) {
		end_process(processes, block->pid, ENDING_EXEC, 0, block->ticks);
		map_put(&processes->running, block->pid, block->process);
		map_take(&processes->pruned, block->pid);
		exit_watch_add(&processes->watch, block->pid);
	}
}

void processes_started(struct processes *processes, struct arena_start start)
{
	map_take(&processes->pruned, start.pid);
	if (map_get(&processes->running, start.pid) < start.process)
		end_process(processes, start.pid, ENDING_EXEC, 0, start.ticks);
}

void processes_reaped(struct processes *processes, uint32_t pid, int wait_status, uint64_t ticks)
{
	uint64_t pruned = map_take(&processes->pruned, pid);
	if (pruned)
		map_put(&processes->running, pid, pruned);
	if (WIFSIGNALED(wait_status))
		end_process(processes, pid, ENDING_SIGNAL, WTERMSIG(wait_status), ticks);
	else
		end_process(processes, pid, ENDING_EXIT, WEXITSTATUS(wait_status), ticks);
}

static bool thread_is_gone(uint32_t pid, uint32_t tid)
{
	return tgkill((pid_t)pid, (pid_t)tid, 0) && errno != EPERM;
}

/* Removing moves the map's entries, so the callers work from a list. */
static uint32_t *list_running(const struct processes *processes)
{
	uint32_t *pids = xcalloc(processes->running.count + 1, sizeof *pids), *end = pids;
	map_each (entry, &processes->running)
		*end++ = (uint32_t)entry->key;
	return pids;
}

static void take_gone(struct processes *processes, uint32_t pid)
{
	int status;
	if (exit_watch_take(&processes->watch, pid, &status)) {
		processes_reaped(processes, pid, status, 0);
		return;
	}
	if (processes->pruned.count >= PRUNED_LIMIT)
		map_free(&processes->pruned);
	map_put(&processes->pruned, pid, map_take(&processes->running, pid));
}

void processes_prune(struct processes *processes)
{
	uint32_t *pids = list_running(processes);
	for (size_t i = processes->running.count; i--;)
		if (thread_is_gone(pids[i], pids[i]))
			take_gone(processes, pids[i]);
	free(pids);
}

bool processes_thread_is_gone(const struct processes *processes, const struct block_info *block)
{
	if (block->ids_local)
		return false;
	return map_get(&processes->running, block->pid) != block->process ||
	       thread_is_gone(block->pid, block->tid);
}

bool processes_is_zombie(const struct block_info *block)
{
	/* Only a process's first thread stays as a zombie. */
	char *status = block->ids_local || block->tid != block->pid
			       ? NULL
			       : proc_read((pid_t)block->pid, "status", NULL);
	const char *state = status ? proc_field(status, "State") : "";
	bool zombie = state[strspn(state, " \t")] == 'Z';
	free(status);
	return zombie;
}

uint64_t processes_end_of(const struct processes *processes, uint32_t number)
{
	return number < processes->ends.count ? processes->ends.items[number] : 0;
}

void processes_finish(struct processes *processes, uint64_t ticks)
{
	processes_prune(processes);
	uint32_t *pids = list_running(processes);
	for (size_t i = processes->running.count; i--;)
		end_process(processes, pids[i], ENDING_RUNNING, 0, ticks);
	free(pids);
}

void processes_free(struct processes *processes)
{
	map_free(&processes->running);
	vec_free(&processes->known);
	vec_free(&processes->ends);
	map_free(&processes->pruned);
	exit_watch_free(&processes->watch);
}
