/* The functions of <fluoro/fluoro.h>. They only forward through a pointer that the runtime fills
 * in, so any library can link a copy. They are weak, because libfluoro.a and libfluoro-events.a
 * both have them. */
#include <fluoro/fluoro.h>
#include <stddef.h>

#include "format/api.h"

__attribute__((section(API_SECTION))) static api_handler *volatile handler;

static inline bool forward(const char *name, uint64_t value, enum api_call call)
{
	api_handler *recording = handler;
	return recording ? recording(name, value, call) : false;
}

__attribute__((weak)) bool fluoro_forward(enum api_call call, void *out)
{
	return forward(NULL, (uintptr_t)out, call);
}

__attribute__((weak)) bool fluoro_is_recording(void)
{
	return forward(NULL, 0, API_IS_RECORDING);
}

__attribute__((weak)) bool fluoro_start(void)
{
	return forward(NULL, 0, API_START);
}

__attribute__((weak)) bool fluoro_stop(void)
{
	return forward(NULL, 0, API_STOP);
}

__attribute__((weak)) bool fluoro_snapshot(void)
{
	return forward(NULL, 0, API_SNAPSHOT);
}

__attribute__((weak)) bool fluoro_trace_function(const char *name)
{
	return forward(name, 0, API_TRACE_FUNCTION);
}

__attribute__((weak)) void fluoro_name_thread(const char *name)
{
	forward(name, 0, API_NAME_THREAD);
}

__attribute__((weak)) void fluoro_mark(const char *name, uint64_t value)
{
	forward(name, value, API_MARK);
}

__attribute__((weak)) void fluoro_span_begin(const char *name, uint64_t value)
{
	forward(name, value, API_SPAN_BEGIN);
}

__attribute__((weak)) void fluoro_span_end(void)
{
	forward(NULL, 0, API_SPAN_END);
}
