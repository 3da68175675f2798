/* Prints `fluoro slow` with no name. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/slow/slow.h"
#include "cli/terminal.h"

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
	printf("Functions by the time that their outliers took beyond a typical call\n\n"
	       "%s%7s  %*s  %*s  %7s  %7s  Function%s\n",
	       terminal_style(STYLE_BOLD), "Cost", width, "Outliers", width, "Calls", "Typical",
	       "Max", terminal_style(STYLE_PLAIN));
	for (const struct outlier_row *row = rows; row < rows + shown; row++) {
		int used = printf("%7s  %*s  %*s  %7s  %7s  ", units_time(row->cost).text, width,
				  units_count(row->count).text, width, units_count(row->calls).text,
				  units_time(row->median).text, units_time(row->max).text);
		terminal_end_with_name(catalog_name(&reader->catalog, row->function), used);
	}
	if (shown < outliers->rows.count)
		printf("... and %s more; --top 0 shows all\n",
		       units_count(outliers->rows.count - shown).text);
	puts("\nA callee's outliers are its callers' too. 'fluoro slow NAME' explains them.");
}

void slow_ranking_print_json(const struct reader *reader, const struct outliers *outliers,
			     size_t top)
{
	puts("{");
	input_print_json(reader);
	fputs(",\n  \"functions\": [", stdout);
	for (size_t i = 0; i < MIN(outliers->rows.count, top); i++) {
		const struct outlier_row *row = &outliers->rows.items[i];
		printf("%s\n    {\"name\": ", i ? "," : "");
		escape_json(stdout, catalog_name(&reader->catalog, row->function));
		printf(", \"cost_ns\": %" PRIu64 ", \"outliers\": %" PRIu64 ", \"calls\": %" PRIu64
		       ", \"p50_ns\": %" PRIu64 ", \"fence_ns\": %" PRIu64 ", \"max_ns\": %" PRIu64
		       "}",
		       row->cost, row->count, row->calls, row->median, row->fence, row->max);
	}
	puts("\n  ]\n}");
}
