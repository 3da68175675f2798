/* Knows the string types of the standard libraries: std::string and std::string_view of libstdc++
 * and libc++, and Rust's &str and String. Both functions set a record's `text`. */
#pragma once

#include "args/types.h"

/* For a record whose members have been read. */
void text_type_recognise(struct type_table *table, struct type *record);
/* For one that is only declared, as clang leaves std::string. It sets the size too, from the
 * library's ABI. False if it is no such type. */
bool text_type_assume(struct type *record);
