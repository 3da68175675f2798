/* The one file of `fluoro view`: the viewer's HTML, with the data packed inside it.
 *
 * The data is a JSON object, a NUL, and the overview's slices as columns of numbers.
 * viewer/data.js reads them. */
#pragma once

#include <stdio.h>

#include "analysis/overview/overview.h"
#include "base/output.h"

/* A JSON string that shows control characters and invalid UTF-8 as \xNN. */
void page_write_text(FILE *out, const char *text);
/* The members for the tables and the flame graph. Finishes the profile and the tree. */
void page_write_sums(FILE *out, struct overview *overview, const struct catalog *catalog);
/* Coarsens the overview further if its slices take too much room beside the JSON so far, and so
 * must come before page_write_lanes. */
void page_pack_slices(struct overview *overview, size_t json_size, byte_vec *out);
/* The members for the overview and the slowest calls. */
void page_write_lanes(FILE *out, const struct overview *overview);

/* Writes `html` with the data in place of its marker. The data is deflated and in base64, so
 * nothing from a trace ever reaches the HTML parser. */
bool page_write(struct output *out, const char *html, const void *data, size_t size,
		struct error *err);
