/* The descriptor of a self-recording program's trace. It stays open, because the path is of no use
 * once the program has changed user or root, or has run out of descriptors. It has a high number,
 * out of the program's way. The program may still close or replace it, so it is checked before each
 * use, and the file is then opened again. */
#pragma once

#include "format/common.h"

/* Takes over `fd`, which is open on `path`. The path must stay valid. */
void descriptor_keep(int fd, const char *path);
/* Hooks the functions after which the file could not be opened again, or that close everything.
 * Call it as imports_redirect. */
void descriptor_guard(void);
/* The descriptor, which threads and forked children share, or a negated error number. Safe in a
 * signal handler. */
int descriptor_get(void);
