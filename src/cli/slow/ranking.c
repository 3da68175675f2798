/* Prints `fluoro slow` with no name: the functions whose outliers cost the most time. */
#include "cli/slow/slow.h"

void slow_ranking_print_text(const struct reader *reader, const struct outliers *outliers,
			     size_t top)
{
	const struct outlier_row *rows = outliers->rows.items;
	size_t shown = MIN(outliers->rows.count, top);
	if (!shown) {
		puts("No call took much longer than the other calls of its function.");
		return;
	}
	int width = (int)strlen("Outliers");
	for (size_t i = 0; i < shown; i++)
		width = MAX(width, (int)strlen(units_count(rows[i].calls).text));
	printf("Functions by the time that their outliers took beyond a typical call%s\n",
	       rows->triggered ? "; triggers first" : "");
	print_heading("\n%7s  %*s  %*s  %7s  %7s  Function", "Cost", width, "Outliers", width,
		      "Calls", "Typical", "Max");
	for (const struct outlier_row *row = rows; row < rows + shown; row++) {
		int used = printf("%7s  %*s  %*s  %7s  %7s  ", units_time(row->cost).text, width,
				  units_count(row->count).text, width, units_count(row->calls).text,
				  units_time(row->median).text, units_time(row->max).text);
		terminal_end_with_name(catalog_name(&reader->catalog, row->function), used);
	}
	print_rows_left(shown, outliers->rows.count);
	puts("\nA callee's outliers are its callers' too. 'fluoro slow NAME' explains them.");
}

void slow_ranking_print_json(const struct reader *reader, const struct outliers *outliers,
			     size_t top)
{
	struct json *json = print_json_begin();
	input_print_json(json, reader);
	json_array(json, "functions");
	for (size_t i = 0; i < MIN(outliers->rows.count, top); i++) {
		const struct outlier_row *row = &outliers->rows.items[i];
		json_object(json, NULL);
		json_string(json, "name", catalog_name(&reader->catalog, row->function));
		json_uint(json, "cost_ns", row->cost);
		json_uint(json, "outliers", row->count);
		json_uint(json, "calls", row->calls);
		json_uint(json, "p50_ns", row->median);
		json_uint(json, "fence_ns", row->fence);
		json_uint(json, "max_ns", row->max);
		json_end(json);
	}
	json_end(json);
	print_json_end(json);
}
