/* report_samples_print of table.h. */
#include "cli/report/table.h"
#include "cli/text/spent.h"

enum { FUNCTIONS_SHOWN = 5, INDENT = 2 };
/* With less running time than this, a function has too few samples to speak of. */
enum { LEAST_RUNNING_NS = 10000000 };

static int compare_running(const void *left, const void *right)
{
	const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t first = a->states.ns[STATE_RUNNING], second = b->states.ns[STATE_RUNNING];
	return first != second ? COMPARE(second, first) : COMPARE(a, b);
}

void report_samples_print(const struct reader *reader, const struct profile_row *rows, size_t count)
{
	const struct catalog *catalog = &reader->catalog;
	VEC(const struct profile_row *) busiest = { 0 };
	size_t shown = 0;
	for (size_t i = 0; i < count; i++)
		if (rows[i].states.ns[STATE_RUNNING] >= LEAST_RUNNING_NS)
			vec_push(&busiest, &rows[i]);
	vec_sort(&busiest, compare_running);
	for (size_t i = 0; i < busiest.count && shown < FUNCTIONS_SHOWN; i++) {
		const struct profile_row *row = busiest.items[i];
		sample_share_vec shares =
			sample_shares(row->samples, row->states.ns[STATE_RUNNING], reader);
		if (sample_shares_add_detail(&shares, catalog, row->function)) {
			printf("%s%s samples in the self time of ", shown++ ? "" : "\n",
			       units_count(row->samples->count).text);
			terminal_print_name(catalog_name(catalog, row->function),
					    terminal_width() / 2);
			puts(":");
			spent_print_samples(&shares, catalog, row->function, INDENT);
		}
		vec_free(&shares);
	}
	vec_free(&busiest);
}
