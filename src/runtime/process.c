#include "runtime/process.h"

#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

_Alignas(TARGET_PAGE_LIMIT) union epoch_page process_epoch;
struct process process;
static uint32_t stopped = true, fast_path_disabled;

static uint32_t wanted_epoch(void)
{
	if (load_acquire(&stopped))
		return EPOCH_STOPPED;
	return epoch_for(load_acquire(&process.number)) |
	       (load_acquire(&fast_path_disabled) ? EPOCH_PROCESS_DISABLED : 0);
}

/* Threads may race here. Each checks again after its store, so the last leaves the right value. */
static void publish_epoch(void)
{
	uint32_t epoch;
	do {
		epoch = wanted_epoch();
		store_release(&process_epoch.value, epoch);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	} while (epoch != wanted_epoch());
}

void process_join(bool forked)
{
	process.pid = (uint32_t)sys(SYS_getpid);
	process.number = fetch_add(&process.backend->session->processes, 1) + 1;
	process.backend->join(process.number, forked);
	store_release(&stopped, false);
	publish_epoch();
}

void process_check_fork(void)
{
	BLOCK_SIGNALS_IN_SCOPE();
	if (!stopped && (!process_epoch.value || process.pid != (uint32_t)sys(SYS_getpid))) {
		process_join(true);
		process.on_fork();
	}
}

bool process_is_recording(void)
{
	if (unlikely(load_relaxed(&process_epoch.value) == EPOCH_FORKED && !stopped))
		process_check_fork();
	return epoch_is_recording();
}

void process_disable_fast_path(bool disabled)
{
	process_is_recording(); /* a new epoch would hide a fork, so check for one first */
	store_release(&fast_path_disabled, disabled);
	publish_epoch();
}

void process_stop(void)
{
	store_release(&stopped, true);
	publish_epoch();
}

void process_warn(const char *what, const char *subject, const char *reason, long error)
{
	char message[1024];
	struct text text = text_in(message, sizeof message);
	text_add_all(&text, TEXT_PARTS(what, " ", subject, ": ", reason,
				       error ? sys_error_text(error) : ""));
	BLOCK_SIGNALS_IN_SCOPE();
	(process.backend ? process.backend->warn : startup_say)(message);
}
