#include "analysis/diff/passes.h"

bool comparison_read(struct comparison *comparison, struct reader readers[SIDES], struct error *err)
{
	for (enum side side = OLD; side < SIDES; side++) {
		struct run_profile *profile = &comparison->profiles[side];
		readers[side].options.filter.sets_doubt_apart = true;
		if (!reader_read(&readers[side], &profile->sink, err))
			return false;
		/* The time between calls measures the machine's speed only while it still holds the
		 * tracer's own cost. */
		if (readers[side].options.filter.compensate)
			histogram_free(&profile->gaps);
		/* A check in CI must not pass because nothing was recorded. */
		if (!profile->functions.count)
			return fail(err, ERROR_CORRUPT, "%s has no calls to compare",
				    readers[side].options.paths[0]);
	}
	comparison_match(comparison, &readers[OLD].catalog, &readers[NEW].catalog);
	return reader_read(&readers[OLD], &comparison->profiles[OLD].sink, err) &&
	       reader_read(&readers[NEW], &comparison->profiles[NEW].sink, err);
}

bool comparison_ignore(struct comparison *comparison, const char *glob)
{
	bool matched = false;
	vec_each (change, &comparison->changes)
		if (name_fit(glob, change->name))
			matched = change->ignored = true;
	return matched;
}
