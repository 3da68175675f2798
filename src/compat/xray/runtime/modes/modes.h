/* XRay's built-in modes: xray-basic, xray-fdr and xray-profiling. Each describes itself in a struct
 * mode, and modes.c takes it through the life cycle of the API: select, init, finalize and flush.
 * Not for a signal handler. */
#pragma once

#include "compat/xray/runtime/handlers.h"
#include "compat/xray/runtime/modes/stream.h"
#include "compat/xray/runtime/options.h"

/* Its functions are called one at a time, with signals blocked. */
struct mode {
	const char *name, *variable;
	const struct runtime_option *options;
	enum handler last_handler; /* it takes the handlers up to this one */
	bool needs_options;        /* init fails without an option string */
	bool writes_at_exit;       /* even if the program started it */
	/* Acts on the options. NULL, after saying why, if it cannot record. */
	const struct mode_sink *(*open)(void);
	/* The rest is called once the recording has ended. A mode without `next_buffer` writes as
	 * it goes, and runs until the program exits. */
	XRayBuffer (*next_buffer)(XRayBuffer previous);
	bool (*write)(void);
	void (*close)(void); /* optional */
};

extern const struct mode basic_mode, fdr_mode, profiling_mode;

/* NULL if no built-in mode has that name. */
const struct mode *modes_find(const char *name);
/* Returns the functions that now drive this mode. */
XRayLogImpl modes_select(const struct mode *mode);
/* Selects and initializes the mode that XRAY_OPTIONS names. */
void modes_start(const char *name);
/* Writes what is due at exit. */
void modes_finish(void);
