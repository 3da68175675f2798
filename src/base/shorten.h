/* Fits long C++ and Rust names into a column. Text is UTF-8 without control characters. */
#pragma once

#include <stddef.h>

size_t text_columns(const char *text);
/* In place. Empties brackets from the innermost outwards, then cuts the front of the name. */
void shorten_name(char *name, size_t width);
