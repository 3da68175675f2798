/* Writes the one file of `fluoro view`: the viewer's HTML with the data packed inside it.
 *
 * The data is a JSON object, a NUL, and the overview's slices as columns of varints. data.h
 * builds it in memory from the parts below, for page_write. viewer/data/data.js reads it. */
#pragma once

#include "analysis/overview/overview.h"
#include "base/json.h"

/* Adds the members for the table of functions. Finishes the profile, which frees its histograms. */
void page_write_profile(struct json *json, struct profile *profile);
/* Adds those for the names, the marks and the flame graph. Frees the finished paths. */
void page_write_tables(struct json *json, struct overview *overview, const struct catalog *catalog);
/* Adds an explanation, or null, for each of the slowest calls of page_write_lanes. */
void page_write_causes(struct json *json, const struct overview *overview,
		       const struct reader *reader);
/* Adds the count of some samples and their largest shares to an open array. */
void page_write_shares(struct json *json, const struct reader *reader, uint32_t function,
		       const struct sample_counts *samples, uint64_t running);
/* Adds the member for the threads' states and the samples, after page_write_profile. */
void page_write_states(struct json *json, const struct overview *overview,
		       const struct reader *reader);
/* About how many slices there will be room for beside the tables of these functions. */
size_t page_slice_limit(const struct catalog *catalog);
/* Encodes the slices. If they take too much room beside `json_size` bytes of JSON, it coarsens the
 * overview first, so call it before page_write_lanes. */
void page_pack_slices(struct overview *overview, size_t json_size, byte_vec *out);
/* Adds the members for the timeline and the slowest calls. */
void page_write_lanes(struct json *json, const struct overview *overview);

/* Writes `html` with the data in place of its marker. The data is deflated and in base64, so
 * nothing from a trace ever reaches the HTML parser. */
bool page_write(struct output *out, const char *html, const void *data, size_t size,
		struct error *err);
