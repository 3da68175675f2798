/* Writes the one file of `fluoro view`: the viewer's HTML with the data packed inside it.
 *
 * The data is a JSON object, a NUL, and the overview's slices as columns of varints. data.h
 * builds it in memory from the parts below, for page_write. viewer/data.js reads it. */
#pragma once

#include "analysis/overview/overview.h"
#include "base/json.h"

/* Adds the members for the tables and the flame graph. Finishes the profile and the tree. */
void page_write_tables(struct json *json, struct overview *overview, const struct catalog *catalog);
/* Adds the member for the threads' states and the samples, after page_write_tables. */
void page_write_states(struct json *json, const struct overview *overview,
		       const struct reader *reader);
/* Encodes the slices. If they take too much room beside `json_size` bytes of JSON, it coarsens the
 * overview first, so call it before page_write_lanes. */
void page_pack_slices(struct overview *overview, size_t json_size, byte_vec *out);
/* Adds the members for the timeline and the slowest calls. */
void page_write_lanes(struct json *json, const struct overview *overview,
		      const struct catalog *catalog);

/* Writes `html` with the data in place of its marker. The data is deflated and in base64, so
 * nothing from a trace ever reaches the HTML parser. */
bool page_write(struct output *out, const char *html, const void *data, size_t size,
		struct error *err);
