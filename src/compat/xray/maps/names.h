/* Names the function ids of an XRay log for `fluoro report` and its like, from the ELF program that
 * wrote the log. The program's code also shows where each tail call leads, which the log does
 * not. */
#pragma once

#include "compat/xray/formats/log.h"

struct foreign_names;

struct foreign_names *xray_names_open(const char *path, struct error *err);
void xray_names_close(struct foreign_names *names);

/* For a log whose functions go into `catalog`. */
struct xray_namer *xray_names_namer(struct foreign_names *names, struct catalog *catalog);
/* After reading: warns if `names` is NULL, or if its program cannot have written the log. */
void xray_names_check(struct foreign_names *names, struct trace *trace);
