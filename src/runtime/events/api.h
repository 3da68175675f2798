/* What the functions of <fluoro/fluoro.h> do during a recording. */
#pragma once

#include "runtime/sys/image.h"

/* Makes the object's copy of those functions, if it has one, call this runtime. */
void api_connect(const struct image *image, uintptr_t bias);
