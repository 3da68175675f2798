#include "runtime/events/process.h"

#include <pthread.h>
#include <stdlib.h>

#include "arch/port.h"
#include "format/arena.h"
#include "runtime/events/exact_tails.h"
#include "runtime/events/thread.h"
#include "runtime/events/unwinds.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/loader.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"
#include "runtime/sys/text.h"

#define OUTPUT_VARIABLE "FLUORO_OUTPUT"

_Alignas(TARGET_PAGE_LIMIT) union pass_page process_pass;
struct process process;
static uint32_t stopped = true, fast_path_barred;

static uint32_t wanted_pass(void)
{
	if (load_acquire(&stopped))
		return PASS_STOPPED;
	return pass_for(load_acquire(&process.number)) |
	       (load_acquire(&fast_path_barred) ? PASS_PROCESS_BARRED : 0);
}

/* Threads may race here. Whichever stores last looks again, and so leaves the right value. */
static void publish_pass(void)
{
	uint32_t pass;
	do {
		pass = wanted_pass();
		store_release(&process_pass.value, pass);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	} while (pass != wanted_pass());
}

static void join(bool forked)
{
	process.pid = (uint32_t)sys(SYS_getpid);
	process.number = fetch_add(&process.backend->session->processes, 1) + 1;
	process.backend->join(process.number, forked);
	store_release(&stopped, false);
	publish_pass();
}

static void note_command(void)
{
	char command[256];
	struct text text = text_in(command, sizeof command);
	for (char **argument = startup_arguments; *argument && text.at < text.end; argument++) {
		text_add(&text, *argument);
		text.at++;
	}
	thread_note(NOTE_PROCESS, NULL, 0, command, (size_t)(text.at - command));
}

static void begin_child(void)
{
	struct signal_mask saved;
	signals_block(&saved);
	if (!stopped && (!process_pass.value || process.pid != (uint32_t)sys(SYS_getpid))) {
		join(true);
		if (process.announced && !process.attached && thread_ready())
			note_command();
	}
	signals_restore(&saved);
}

bool process_is_recording(void)
{
	if (unlikely(load_relaxed(&process_pass.value) == PASS_FORKED && !stopped))
		begin_child();
	return process_pass_is_valid();
}

void process_bar_fast_path(bool barred)
{
	process_is_recording(); /* a new pass would hide a fork */
	store_release(&fast_path_barred, barred);
	publish_pass();
}

void process_stop(void)
{
	store_release(&stopped, true);
	publish_pass();
}

void process_announce(void)
{
	if (!process.announced && !process.attached && thread_ready())
		note_command();
	if (!process.announced && generation_paused())
		process.backend->tell_pause(true, clock_ticks());
	process.announced = true;
	exact_tails_start();
}

static void before_fork(void)
{
	if (process.announced && thread_ready())
		thread_note_fork();
}

static void after_fork_in_parent(void)
{
	this_thread.fork_token = 0;
}

static void after_fork_in_child(void)
{
	process_pass.patching = 0; /* where the kernel does not wipe the page */
	begin_child();
}

static void at_exit(int status, void *unused)
{
	(void)unused;
	if (process.announced && thread_ready())
		thread_note_named(NOTE_EXIT, &(uint64_t){ (uint64_t)status }, 1);
	if (process_is_recording())
		loader_check_sleds();
	if (process_is_recording() && process.backend->finish)
		process.backend->finish();
}

void process_warn(const char *what, const char *subject, const char *reason, long error)
{
	char message[1024];
	struct text text = text_in(message, sizeof message);
	const char *parts[] = { what, " ",    subject,
				": ", reason, error ? strerrordesc_np((int)-error) : "" };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		text_add(&text, parts[i] ? parts[i] : "unknown error");
	struct signal_mask saved;
	signals_block(&saved);
	(process.backend ? process.backend->warn : startup_say)(message);
	signals_restore(&saved);
}

void process_record(struct backend *backend)
{
	bool first = !process.backend;
	process.backend = backend;
	if (first)
		sys(SYS_madvise, &process_pass, sizeof process_pass, MADV_WIPEONFORK);
	join(false);
	/* That takes a lock, which a thread that was stopped for attaching may hold. */
	if (first && !process.attached)
		pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void process_trace(struct backend *backend)
{
	clock_uses_counter = backend->session->cycle_counter;
	process.announced = false;
	process_record(backend);
	generation_pause(startup_variable(PAUSED_VARIABLE));
	loader_start();
}

void process_start(char **arguments, char **environment)
{
	startup_keep(arguments, environment);
	thread_prepare_main();
	const char *arena = startup_variable(ARENA_VARIABLE);
	const char *output = startup_variable(OUTPUT_VARIABLE);
	if ((!arena && !output) || loader_has_preloaded_runtime())
		return;
	port_start();
	clock_start();
	struct backend *backend = arena ? arena_backend_open(arena) : file_backend_open(output);
	if (!backend)
		return;
	on_exit(at_exit, NULL);
	process_trace(backend);
	unwinds_start();
}
