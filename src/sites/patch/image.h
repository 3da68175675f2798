/* Completes the plan of format/plan.h around the stubs: it adds their tables, their unwind rules,
 * and the ELF headers by which unwinders and debuggers find those. */
#pragma once

#include "sites/patch/stubs.h"

/* Appends to `stubs->image`, whose `first_id` is left for the recorder to set. */
void image_finish(struct stubs *stubs, uint64_t object_start, uint64_t object_size);
