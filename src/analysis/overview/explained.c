#include "analysis/overview/explained.h"

#include "analysis/slow/blame.h"
#include "analysis/slow/select.h"

enum { MEMORY_BUDGET = 32 << 20 };
/* A call that is not slow, such as that of main, is not worth the time if it makes more calls. */
enum { USUAL_CALL_LIMIT = 1000000 };
/* A call seldom reaches more than this part of a program's functions. */
enum { REACH_DIVISOR = 8, LEAST_REACH = 64 };

/* About how many bytes it takes to explain a function's notable calls. */
static uint64_t cost_of(const struct slowest_calls_ranking *ranking, size_t functions)
{
	uint64_t usages = 0, reach = MAX(functions / REACH_DIVISOR, LEAST_REACH);
	vec_each (call, &ranking->calls)
		usages += MIN(call->calls, reach);
	uint64_t calls = ranking->calls.count + MIN(ranking->count / 4, TYPICAL_LIMIT);
	return calls * sizeof(struct collected_call) +
	       usages * (2 * sizeof(struct usage) + sizeof(struct blame));
}

/* Gives `selector` a match for each function that is to be explained. */
static void choose_functions(const struct slowest_calls *finder, struct selector *selector)
{
	uint64_t left = MEMORY_BUDGET;
	vec_extend(&selector->match_of, finder->rankings.count);
	vec_each (call, &finder->notable_calls) {
		bool is_slow = call->excess || call->triggered;
		if (selector->match_of.items[call->function] ||
		    (!is_slow && call->calls > USUAL_CALL_LIMIT))
			continue;
		uint64_t cost =
			cost_of(&finder->rankings.items[call->function], finder->rankings.count);
		if (cost > left && selector->matches.count)
			continue;
		left -= MIN(cost, left);
		vec_push(&selector->matches,
			 (struct matched_function){ .function = call->function });
		selector->match_of.items[call->function] = (uint32_t)selector->matches.count;
	}
}

bool explained_calls_pick(struct slowest_calls *finder, struct reader *reader, pick_vec *out,
			  struct error *err)
{
	struct selector selector = { .name = "",
				     .catalog = &reader->catalog,
				     .first_thread = &reader->thread_count,
				     .top = 1 };
	selector_init(&selector);
	choose_functions(finder, &selector);
	if (finder->lacks_samples)
		reader_start_over(reader);
	bool read = !finder->lacks_samples || reader_read(reader, &selector.sink, err);
	vec_each (call, &finder->notable_calls)
		if (selector.match_of.items[call->function])
			vec_push(out, (struct pick){ call->function, call->thread,
						     call->thread_ordinal, .slow = true });
	vec_each (match, &selector.matches)
		picks_add_typical(out, finder->lacks_samples
					       ? &match->sample
					       : &finder->rankings.items[match->function].sample);
	picks_put_in_order(out);
	selector_free(&selector);
	return read;
}
