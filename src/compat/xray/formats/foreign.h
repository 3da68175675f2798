/* XRay's logs as a foreign format of the reader, which lets `fluoro report` and the other commands
 * read them. A log holds only function ids; the program's sled map turns those into names. */
#pragma once

#include "reader/foreign.h"

extern const struct foreign_format xray_foreign_format;
