/* The environment by which `fluoro record` reaches a program and its descendants. */
#pragma once

/* Names the shared memory; see arena.h. */
#define ARENA_VARIABLE "FLUORO_ARENA"
/* Set by the options of `fluoro record` that have these names. */
#define CALL_SITES_VARIABLE "FLUORO_CALL_SITES"
#define EXACT_TAILS_VARIABLE "FLUORO_EXACT_TAILS"
#define PAUSED_VARIABLE "FLUORO_PAUSED"
/* All that belong to one recording. A recorder inherits none, and a child gets all of them. */
#define RECORDING_VARIABLES                                                                        \
	ARENA_VARIABLE, CALL_SITES_VARIABLE, EXACT_TAILS_VARIABLE, PAUSED_VARIABLE

/* Makes a program with libfluoro.a record itself. */
#define OUTPUT_VARIABLE "FLUORO_OUTPUT"

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define RUNTIME_FILE_NAME "libfluoro.so"
/* An option of AddressSanitizer's, which lets another library be loaded before it. */
#define ASAN_ANY_ORDER "verify_asan_link_order=0"
