/* Attaching (-p): puts the runtime into a running process, and later turns it off again. tracee.h
 * inspects the process, and a ptrace session stops it, has the injector load the runtime and the
 * unwinder find the calls in progress. Those calls begin each thread's stream, as a checkpoint. */
#pragma once

#include "record/session/recorder.h"

/* Looks at the process without touching it. NULL if it cannot be traced. */
struct attachment *attach_prepare(const struct record_options *options, struct error *err);
bool attach_begin(struct recorder *r, struct attachment *attachment, struct error *err);
/* Once the arena says that the recording has finished. */
void attach_end(struct recorder *r, struct attachment *attachment);
void attach_free(struct attachment *attachment);
