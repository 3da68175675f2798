#include "runtime/recording.h"

#include <pthread.h>
#include <stdlib.h>

#include "arch/port.h"
#include "runtime/events/api.h"
#include "runtime/events/return_stubs.h"
#include "runtime/events/thread.h"
#include "runtime/events/thread_names.h"
#include "runtime/events/unwinds.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/loader.h"
#include "runtime/patch/unwind_tables.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"

static void note_command(void)
{
	if (process.attached || !thread_ready())
		return;
	char command[256];
	struct text text = text_in(command, sizeof command);
	for (char **argument = startup_arguments; *argument && text.at < text.end; argument++) {
		text_add(&text, *argument);
		text.at++;
	}
	thread_note(NOTE_PROCESS, NULL, 0, command, (size_t)(text.at - command));
}

/* A process appears in the trace only once it has something to trace. */
static void enter_trace(void)
{
	if (!process.in_trace) {
		note_command();
		if (load_relaxed(&generation_paused))
			process.backend->report_pause(true, clock_ticks());
	}
	process.in_trace = true;
}

static void hook_libraries(void)
{
	if (!process.in_trace)
		return;
	unwind_tables_publish();
	return_stubs_review();
	unwinds_hook();
	thread_names_hook();
	if (process.hook_more)
		process.hook_more();
}

static void note_busy(uint64_t since)
{
	if (process.in_trace && thread_ready())
		thread_note_busy(since);
}

static void on_fork(void)
{
	if (process.in_trace)
		note_command();
}

static void before_fork(void)
{
	if (!process.in_trace || !thread_ready())
		return;
	this_thread.fork_token = (uint64_t)this_thread.stream << 40 ^ clock_ticks();
	thread_note(NOTE_FORK, &this_thread.fork_token, 1, NULL, 0);
}

static void after_fork_in_parent(void)
{
	this_thread.fork_token = 0;
}

static void after_fork_in_child(void)
{
	process_epoch.patching = 0; /* in case the kernel does not zero the page */
	process_check_fork();
}

static void at_exit(int status, void *unused)
{
	(void)unused;
	if (process.in_trace && thread_ready()) {
		thread_names_note_all();
		thread_note_named(NOTE_EXIT, &(uint64_t){ (uint64_t)status }, 1);
	}
	if (process_is_recording())
		loader_check_sleds();
	if (process_is_recording() && process.backend->finish)
		process.backend->finish();
}

void recording_join(struct backend *backend)
{
	bool first = !process.backend;
	process.backend = backend;
	process.on_fork = on_fork;
	if (first)
		sys(SYS_madvise, &process_epoch, sizeof process_epoch, MADV_WIPEONFORK);
	process_join(false);
	/* pthread_atfork takes a lock, which a thread that was stopped for attaching may hold. */
	if (first && !process.attached)
		pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void recording_trace(struct backend *backend)
{
	clock_uses_counter = backend->session->cycle_counter;
	process.in_trace = false;
	recording_join(backend);
	generation_pause(startup_variable(PAUSED_VARIABLE));
	loader_start(
		(struct loader_callbacks){ api_connect, enter_trace, note_busy, hook_libraries });
}

static struct backend *open_arena(const char *variable)
{
	const char *blocks = text_find(variable, ":");
	return arena_backend_open(text_number(variable), blocks ? text_number(blocks) : 0);
}

void recording_decline(char **arguments, char **environment, const char *reason)
{
	startup_keep(arguments, environment);
	const char *arena = startup_variable(ARENA_VARIABLE);
	process.backend = arena ? open_arena(arena) : NULL;
	if (process.backend)
		process_warn("not tracing", (const char *)startup_auxiliary(AT_EXECFN), reason, 0);
}

void recording_start(char **arguments, char **environment)
{
	startup_keep(arguments, environment);
	thread_prepare(true);
	const char *arena = startup_variable(ARENA_VARIABLE);
	const char *output = startup_variable(OUTPUT_VARIABLE);
	if ((!arena && !output) || loader_has_preloaded_runtime())
		return;
	port_start();
	clock_start();
	struct backend *backend = arena ? open_arena(arena) : file_backend_open(output);
	if (!backend)
		return;
	on_exit(at_exit, NULL);
	recording_trace(backend);
}
