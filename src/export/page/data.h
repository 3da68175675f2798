/* Makes the data for the page of `fluoro view`. It reads the traces twice: first to find the
 * slowest calls, then to explain them and build the overview around them. Some traces need further,
 * lighter passes. To the tables and lanes of page.h it adds what the traces say of themselves:
 * processes, threads, warnings and open stacks. */
#pragma once

#include "export/page/page.h"
#include "reader/reader.h"

/* `options` are shown on the page, as the way in which the traces were narrowed. */
bool page_make_data(struct reader *reader, const string_vec *options, struct output *out,
		    struct error *err);
