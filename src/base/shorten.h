/* Fits long C++ and Rust names into a column of a table, dropping what says least first. Text must
 * be UTF-8 without control characters, as base/escape.h makes it. */
#pragma once

#include <stddef.h>

/* How many columns of a terminal the text takes. */
size_t text_columns(const char *text);
/* In place. Empties brackets from the innermost outwards, then cuts the front of the name. */
void shorten_name(char *name, size_t width);
