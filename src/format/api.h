/* How the functions of <fluoro/fluoro.h> reach the runtime. Each calls through one pointer, which
 * the copy of the runtime that is recording fills in. That copy may come from another release, so
 * this file may only be added to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Holds one pointer to an api_handler, in each program or library that has those functions. */
#define API_SECTION ".fluoro_api"

enum api_call {
	API_IS_RECORDING,
	API_START,
	API_STOP,
	API_SNAPSHOT,
	API_TRACE_FUNCTION,
	API_NAME_THREAD,
	API_MARK,
	API_SPAN_BEGIN,
	API_SPAN_END,
	API_TRIM_BUFFERS,   /* mlockall is about to be called; `value` points to a memory_range */
	API_UNLOCK_BUFFERS, /* it has been */
};

typedef bool api_handler(const char *name, uint64_t value, enum api_call call);

/* For the calls that have no public function. */
__attribute__((visibility("hidden"))) bool fluoro_forward(enum api_call call, void *out);
