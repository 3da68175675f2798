/* Recognises XRay's file formats by their first bytes, and loads a file into a log with the right
 * decoder. fluoro-xray loads files itself and keeps XRay's ticks; the other commands go through
 * xray_open_any, which converts the times. */
#pragma once

#include "base/file.h"
#include "compat/xray/formats/log.h"

/* XRAY_FORMAT_NONE for whatever does not look like one of XRay's formats. */
enum xray_format xray_format_of(const struct file *file);
/* Does not check the version or the type. */
struct xray_header xray_header_parse(const uint8_t bytes[XRAY_HEADER_SIZE]);

/* Continues the log with this file. Threads and functions keep their numbers. */
bool xray_log_load(struct xray_log *log, const char *path, struct error *err);
/* Right after loading: makes the records come in order of time. The sort is stable. */
bool xray_log_sort(struct xray_log *log, struct error *err);

/* Opens a trace of Fluoro's or any of XRay's formats. `namer` may be NULL, and must outlive it. */
struct trace *xray_open_any(const char *path, struct catalog *catalog, struct xray_namer *namer,
			    struct error *err);
/* Gives times as Fluoro has them: in nanoseconds from the start, never decreasing on a thread. */
struct trace *xray_open_as_trace(const char *path, struct catalog *catalog,
				 struct xray_namer *namer, struct error *err);
