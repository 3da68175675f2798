#include "trace/read/thread_notes.h"

#include "base/cursor.h"

enum { COMMAND_LENGTH_LIMIT = 512 };

static void take_name(struct trace_thread *thread, struct cursor *payload)
{
	size_t size = MIN(payload->size - payload->pos, sizeof thread->name - 1);
	const uint8_t *name = cursor_bytes(payload, size);
	if (name && !thread->named) {
		memcpy(thread->name, name, size);
		thread->name[size] = '\0';
	}
}

/* Any thread of the process may have written the note. Of threads with the same id, only the last
 * can lack the note that a thread writes as it ends. */
static void take_new_name(struct trace *trace, uint32_t process, struct cursor *payload)
{
	if (!trace->thread_ids.count)
		vec_each (each, &trace->threads)
			map_put(&trace->thread_ids, map_pair(each->process, each->tid),
				(uint64_t)(each - trace->threads.items) + 1);
	uint32_t tid = (uint32_t)cursor_uint(payload, 8);
	uint64_t found = map_get(&trace->thread_ids, map_pair(process, tid));
	struct trace_thread *thread = found ? &trace->threads.items[found - 1] : NULL;
	if (thread && !thread->exited) {
		take_name(thread, payload);
		thread->renamed = true;
	}
}

static void take_command(struct trace_process *process, const struct note *note)
{
	size_t size = MIN(note->size, COMMAND_LENGTH_LIMIT);
	free(process->command);
	process->command = xmemdup(note->data, size, size + 1);
	for (size_t i = 0; i + 1 < size; i++)
		if (!process->command[i])
			process->command[i] = ' ';
}

/* An ending that the recorder saw wins, because the program can still crash after this note. */
static void take_exit(struct trace_process *process, uint64_t status)
{
	if (process->ending == ENDING_UNKNOWN) {
		process->ending = ENDING_EXIT;
		process->code = (int)(status & 0xff);
	}
}

void thread_notes_take(struct trace *trace, uint32_t number, const struct note *note)
{
	struct trace_thread *thread = &trace->threads.items[number];
	struct trace_process *process = &trace->processes.items[thread->process];
	struct cursor payload = cursor_over(note->data, note->size);
	switch (note->type) {
	case NOTE_PROCESS:
		take_command(process, note);
		break;
	case NOTE_THREAD:
		cursor_bytes(&payload, 3 * sizeof(uint64_t));
		if (!thread->renamed)
			take_name(thread, &payload);
		break;
	case NOTE_THREAD_RENAMED:
		take_new_name(trace, thread->process, &payload);
		break;
	case NOTE_THREAD_NAME:
		thread->named = false;
		take_name(thread, &payload);
		thread->named = true;
		break;
	case NOTE_THREAD_EXIT:
		thread->exited = true;
		take_name(thread, &payload);
		break;
	case NOTE_EXIT:
		thread->saw_exit = true;
		take_exit(process, cursor_uint(&payload, 8));
		take_name(thread, &payload);
		break;
	default:
		trace_count_note(trace, note);
	}
}

void thread_notes_hold(held_note_vec *held, struct trace *trace, uint32_t thread, uint64_t time,
		       const struct note *note)
{
	const uint32_t about_threads = 1 << NOTE_PROCESS | 1 << NOTE_THREAD |
				       1 << NOTE_THREAD_RENAMED | 1 << NOTE_THREAD_NAME |
				       1 << NOTE_THREAD_EXIT | 1 << NOTE_EXIT;
	if (note->type >= 32 || !(about_threads >> note->type & 1)) {
		trace_count_note(trace, note);
		return;
	}
	struct note copy = { note->type, note->size, xmemdup(note->data, note->size, note->size) };
	vec_push(held, (struct held_note){ time, thread, 0, copy });
}

static int compare_held(const void *left, const void *right)
{
	const struct held_note *a = left, *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

void thread_notes_take_held(struct trace *trace, held_note_vec *held)
{
	vec_each (each, held)
		each->order = (uint32_t)(each - held->items);
	vec_sort(held, compare_held);
	vec_each (each, held) {
		thread_notes_take(trace, each->thread, &each->note);
		free((void *)each->note.data);
	}
	vec_free(held);
}

static int compare_processes(const void *left, const void *right)
{
	const struct trace_process *a = *(void *const *)left, *b = *(void *const *)right;
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start, b->start);
}

void thread_notes_finish(struct trace *trace)
{
	vec_each (thread, &trace->threads)
		thread->cut_short |= trace->write_failed && !thread->exited && !thread->saw_exit;
	VEC(struct trace_process *) by_pid = { 0 };
	vec_each (process, &trace->processes)
		vec_push(&by_pid, process);
	vec_sort(&by_pid, compare_processes);
	for (size_t i = 1; i < by_pid.count; i++) {
		struct trace_process *earlier = by_pid.items[i - 1];
		if (earlier->pid == by_pid.items[i]->pid && earlier->ending == ENDING_UNKNOWN)
			earlier->ending = ENDING_EXEC;
	}
	vec_free(&by_pid);
}
