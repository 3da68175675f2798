/* Registers a program and the libraries that it needs before it is started, so that a wrong
 * expression of --args is refused while nothing has run and an earlier trace is still whole. */
#pragma once

#include "record/session/recorder.h"

bool preview_program(struct recorder *r, const struct program *program, struct error *err);
