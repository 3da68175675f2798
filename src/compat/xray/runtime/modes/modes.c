#include "compat/xray/runtime/modes/modes.h"

#include "compat/xray/runtime/lock.h"
#include "compat/xray/runtime/modes/mode_backend.h"
#include "compat/xray/runtime/ready.h"
#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"
#include "runtime/sys/startup.h"

static struct mode_run {
	const struct mode *mode;
	const struct mode_sink *sink; /* NULL unless the mode is open */
	XRayLogInitStatus status;
	bool by_environment;
} runs[] = { { .mode = &basic_mode }, { .mode = &fdr_mode }, { .mode = &profiling_mode } };

static struct mode_run *selected, *recording;
static struct lock lock;
static uint32_t first_pid; /* only this process warns of an empty log */

/* Signals are blocked so that a handler which calls exit cannot deadlock on its own thread. */
#define ENTER_IN_SCOPE()                                                                           \
	BLOCK_SIGNALS_IN_SCOPE();                                                                  \
	LOCK_IN_SCOPE(&lock)

/* The modes share the threads' blocks, so one records at a time. `run` may be NULL. */
static void switch_recording(struct mode_run *run)
{
	if (run == recording)
		return;
	if (recording)
		mode_backend_end();
	recording = run;
	if (run)
		mode_backend_begin(run->sink);
}

static void close_run(struct mode_run *run)
{
	if (recording == run)
		switch_recording(NULL);
	if (run->sink && run->mode->close)
		run->mode->close();
	*run = (struct mode_run){ .mode = run->mode };
}

static void open_run(struct mode_run *run, const char *options)
{
	const struct mode *mode = run->mode;
	if (xray_only_listens) {
		say(mode->name, " writes no log, because Fluoro is recording this program already");
		run->status = XRAY_LOG_INITIALIZED;
		return;
	}
	for (const struct runtime_option *option = mode->options; option->name; option++) {
		if (option->flag)
			*option->flag = false;
		if (option->initial)
			*option->number = *option->initial;
	}
	options_parse(mode->options, mode->variable, startup_variable(mode->variable));
	options_parse(mode->options, "the options given to init", options);
	run->sink = mode->open();
	if (run->sink)
		run->status = XRAY_LOG_INITIALIZED;
}

static XRayLogInitStatus init(size_t buffer_size, size_t buffer_max, void *options, size_t size)
{
	(void)buffer_size, (void)buffer_max, (void)size;
	ENTER_IN_SCOPE();
	struct mode_run *run = selected;
	bool acceptable = xray_ready() && (options || !run->mode->needs_options);
	/* In LLVM's XRay, XRAY_OPTIONS only selects such a mode, so the program's options win. */
	if (acceptable && run->by_environment && run->mode->next_buffer &&
	    run->status == XRAY_LOG_INITIALIZED)
		close_run(run);
	if (acceptable && run->status == XRAY_LOG_UNINITIALIZED)
		open_run(run, options);
	XRayLogInitStatus status = acceptable ? run->status : XRAY_LOG_UNINITIALIZED;
	if (status == XRAY_LOG_INITIALIZED && run->sink) {
		switch_recording(run);
		for (enum handler handler = 0; handler <= run->mode->last_handler; handler++)
			handlers_set(handler, (any_handler *)handler_of_modes);
	}
	return status;
}

static XRayLogInitStatus finalize(void)
{
	ENTER_IN_SCOPE();
	struct mode_run *run = selected;
	if (run->mode->next_buffer && run->status == XRAY_LOG_INITIALIZED) {
		switch_recording(NULL);
		run->status = XRAY_LOG_FINALIZED;
		if (run->sink)
			__xray_log_set_buffer_iterator(run->mode->next_buffer);
	}
	return run->mode->next_buffer ? run->status : XRAY_LOG_FINALIZED;
}

static XRayLogFlushStatus flush(void)
{
	ENTER_IN_SCOPE();
	struct mode_run *run = selected;
	bool flushed = !run->mode->next_buffer;
	if (run->status == XRAY_LOG_FINALIZED) {
		__xray_log_remove_buffer_iterator();
		flushed = !run->sink || run->mode->write();
		close_run(run);
	}
	return flushed ? XRAY_LOG_FLUSHED : XRAY_LOG_NOT_FLUSHING;
}

const struct mode *modes_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(runs); i++)
		if (text_equal(runs[i].mode->name, name))
			return runs[i].mode;
	return NULL;
}

XRayLogImpl modes_select(const struct mode *mode)
{
	ENTER_IN_SCOPE();
	for (selected = runs; selected->mode != mode;)
		selected++;
	switch_recording(selected->sink && selected->status == XRAY_LOG_INITIALIZED ? selected
										    : NULL);
	return (XRayLogImpl){ init, finalize, handler_of_modes, flush };
}

void modes_start(const char *name)
{
	if (!modes_find(name)) {
		say("ignoring xray_mode=", name, ": the modes are ", basic_mode.name, ", ",
		    fdr_mode.name, " and ", profiling_mode.name);
		return;
	}
	first_pid = (uint32_t)sys(SYS_getpid);
	__xray_log_select_mode(name);
	selected->by_environment = init(0, 0, "", 0) == XRAY_LOG_INITIALIZED;
}

static void explain_empty_log(const struct mode_run *run)
{
	if (!settings.patch_premain)
		say("nothing was recorded: add patch_premain=true to XRAY_OPTIONS");
	else if (run->sink->threshold_ticks)
		say("nothing was recorded: to keep short calls, put func_duration_threshold_us=0 "
		    "in ",
		    run->mode->variable);
	else
		say("nothing was recorded: no function with sleds was called");
}

void modes_finish(void)
{
	ENTER_IN_SCOPE();
	switch_recording(NULL);
	for (struct mode_run *run = runs; run < runs + COUNT_OF(runs); run++) {
		if (!run->sink || !(run->by_environment || run->mode->writes_at_exit))
			continue;
		if (run->by_environment && !load_relaxed(&streams_had_output) &&
		    first_pid == (uint32_t)sys(SYS_getpid))
			explain_empty_log(run);
		run->mode->write();
	}
}
