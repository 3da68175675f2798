/* Knows the string types of the standard libraries: std::string and std::string_view of libstdc++
 * and libc++, and Rust's &str and String. Both functions set a record's `text`. */
#pragma once

#include "args/types.h"

/* For a record whose members have been read. */
void text_type_recognise(struct type_table *table, struct type *record);
/* For std::string, which clang describes only in part or not at all. It sets the size too, from the
 * library's ABI. False for any other type. */
bool text_type_assume(struct type *record);
