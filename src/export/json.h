/* Strings for the exports that are JSON. */
#pragma once

#include "base/put.h"

/* With its quotes. Control characters and invalid UTF-8 are spelled \xNN, as in the other exports,
 * so that a viewer shows them. */
struct piece json_string(const char *text);
