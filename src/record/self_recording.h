/* Records a static program whose libfluoro.a is of another version, and so cannot share this
 * recorder's memory. Every version can record itself, so the program is told to do that, and the
 * recorder only waits for it. */
#pragma once

#include "record/record.h"
#include "record/session/program.h"

/* Sets the environment that the program is to inherit, and tells the user. */
bool self_recording_prepare(const struct record_options *options, const struct program *program,
			    struct error *err);
