/* An attached runtime keeps its thread-local variables in a part of glibc's thread control block
 * that no release has used. glibc does not promise that, so it is checked in each process. */
#pragma once

#include "record/attach/ptracer.h"

/* Whether that part is all zeros in every stopped thread. */
bool thread_storage_is_unused(const struct ptracer *tracer, uint64_t offset);
/* Removes what another build's runtime has left there. */
void thread_storage_clear(const struct ptracer *tracer, uint64_t offset);
