/* Puts the runtime into a process that is already running, and later turns it off again. */
#pragma once

#include "record/session/recorder.h"

/* Looks at the process without touching it. NULL if it cannot be traced. */
struct attachment *attach_prepare(const struct record_options *options, struct error *err);
uint64_t attach_buffer_size(const struct attachment *attachment);
bool attach_begin(struct recorder *r, struct attachment *attachment, struct error *err);
/* Once the arena says that the recording has finished. */
void attach_end(struct recorder *r, struct attachment *attachment);
void attach_free(struct attachment *attachment);
