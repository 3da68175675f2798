#include "record/session/processes.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "record/session/proc.h"

enum { PROCESS_LIMIT = 1 << 24, PRUNED_LIMIT = 1024 };

static struct map *table_of(struct processes *processes, process_key key)
{
	return key > UINT32_MAX ? &processes->foreign : &processes->running;
}

static void end_process(struct processes *processes, process_key key, enum ending_kind kind,
			int code, uint64_t ticks)
{
	uint8_t payload[] = { (uint8_t)kind, 0, 0 };
	uint32_t number = (uint32_t)map_take(table_of(processes, key), key);
	struct chunk_header header = {
		.type = CHUNK_ENDING, .process = number, .pid = (uint32_t)key, .last_ticks = ticks
	};
	if (!number)
		return;
	if (key <= UINT32_MAX)
		exit_watch_take(&processes->watch, (uint32_t)key, &(int){ 0 });
	vec_extend(&processes->ends, (size_t)number + 1);
	processes->ends.items[number] = ticks;
	trace_writer_chunk(processes->writer, header, payload,
			   (size_t)(store_varint(payload + 1, (uint8_t)code) - payload));
}

/* The pid now stands for another process, or another program. */
static void forget_earlier(struct processes *processes, process_key key)
{
	map_take(&processes->pruned, key);
	map_take(&processes->foreign_keys, key);
}

void processes_add(struct processes *processes, const struct block_info *block)
{
	if (!block->process || block->process >= PROCESS_LIMIT)
		return;
	vec_extend(&processes->known, (size_t)block->process + 1);
	if (processes->known.items[block->process])
		return;
	processes->known.items[block->process] = true;
	process_key key = map_pair(block->pid_namespace, block->pid);
	if (block->ids_local)
		processes->latest_foreign = block->process;
	if ((block->ids_local && !block->pid_namespace) ||
	    block->process <= map_get(table_of(processes, key), key))
		return;
	end_process(processes, key, ENDING_EXEC, 0, block->ticks);
	map_put(table_of(processes, key), key, block->process);
	forget_earlier(processes, key);
	if (!block->ids_local)
		exit_watch_add(&processes->watch, block->pid);
}

void processes_started(struct processes *processes, struct arena_start start)
{
	process_key key = map_pair(start.pid_namespace, start.pid);
	forget_earlier(processes, key);
	if (map_get(table_of(processes, key), key) < start.process)
		end_process(processes, key, ENDING_EXEC, 0, start.ticks);
}

void processes_locate(struct processes *processes, uint32_t own_pid, pid_t pid)
{
	uint32_t pid_namespace = (uint32_t)proc_namespace(pid, "pid");
	if (own_pid == (uint32_t)pid)
		exit_watch_add(&processes->watch, own_pid);
	else if (pid_namespace)
		map_put(&processes->foreign_keys, (uint64_t)pid, map_pair(pid_namespace, own_pid));
}

void processes_reaped(struct processes *processes, process_key key, int wait_status, uint64_t ticks)
{
	uint64_t pruned = map_take(&processes->pruned, key);
	if (pruned)
		map_put(&processes->running, key, pruned);
	key = map_take(&processes->foreign_keys, key) ?: key;
	if (WIFSIGNALED(wait_status))
		end_process(processes, key, ENDING_SIGNAL, WTERMSIG(wait_status), ticks);
	else
		end_process(processes, key, ENDING_EXIT, WEXITSTATUS(wait_status), ticks);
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
		return block->pid_namespace &&
		       map_get(&processes->foreign, map_pair(block->pid_namespace, block->pid)) !=
			       block->process;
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
	map_free(&processes->foreign);
	map_free(&processes->foreign_keys);
	vec_free(&processes->known);
	vec_free(&processes->ends);
	map_free(&processes->pruned);
	exit_watch_free(&processes->watch);
}
