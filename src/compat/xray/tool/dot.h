/* Colours and names for the Graphviz output of `graph` and `graph-diff`. Colours are interpolated
 * in HSV between the stops of a scale, as llvm-xray does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct dot_color {
	char text[sizeof "#RRGGBB"];
};

/* From pale at 0 to dark red at 1. */
struct dot_color dot_heat_color(double position);
/* From pink at -1 through grey to green at 1. */
struct dot_color dot_change_color(double change);

/* For inside a quoted string. A name longer than `limit` bytes is cut there and gets "...". */
void dot_print_name(FILE *out, const char *name, size_t limit, bool in_record);
