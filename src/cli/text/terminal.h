/* Colour, the fitting of names to the width of the screen, and a progress bar. Each goes by whether
 * the output is a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_NOTICE };

/* The escape sequence for standard output, or nothing. */
const char *terminal_style(enum style style);
/* SIZE_MAX if standard output is no terminal. */
size_t terminal_width(void);

/* The columns that text takes once it is escaped. */
size_t terminal_text_width(const char *text);
/* Names are shortened even in a pipe, unless this is set. */
void terminal_keep_whole_names(bool whole);
/* What terminal_print_name would print, for the caller to free. */
char *terminal_fit_name(const char *name, size_t width);
/* Prints a name in at most `width` columns, and returns how many it took. To make it fit,
 * template arguments and parameters are left out, from the innermost outward. */
size_t terminal_print_name(const char *name, size_t width);
/* Ends a line that has `used` columns with a name, fitted to the rest. */
void terminal_end_with_name(const char *name, int used);

/* Draws on standard error, once a read has taken long enough to need it. */
void progress_show(uint64_t done, uint64_t total);
void progress_clear(void);
