/* Feeds the two passes of an overview with made-up calls, whose times are known. */
#include "unit.h"

#include "export/page/page.h"

enum { SLOW_FUNCTION = 100, CUT_FUNCTION, FUNCTIONS = 40, DEEPEST = 7 };
enum { SLOW_CALLEES = 5000, SLOW_NS = 1000000000 };

struct player {
	struct sink *sink;
	uint64_t seed, time, calls;
	unsigned gap_bits;
	bool with_arguments;
	uint64_t long_ns, long_calls; /* how many lasted that long */
	uint64_t slow_start;
};

static struct function functions_of_reader[CUT_FUNCTION + 1];
static const struct reader reader = { .catalog.functions.items = functions_of_reader };

static struct call begin(struct player *player, uint32_t parent, uint32_t function)
{
	struct sink *sink = player->sink;
	struct call call = { .function = function, .node = sink->begin(sink, 0, parent, function) };
	call.flags = CALL_OUTERMOST;
	call.end = player->time += 1 + random_magnitude(&player->seed, player->gap_bits);
	sink->started(sink, 0, 0, call.node, player->time);
	uint64_t argument = random_next(&player->seed);
	if (player->with_arguments && sink->mark)
		sink->mark(sink, &(struct mark){ .kind = MARK_ARGUMENT, .value = argument });
	return call;
}

static void end(struct player *player, struct call call)
{
	player->time += 1 + random_magnitude(&player->seed, player->gap_bits);
	call.duration = player->time - call.end;
	call.end = player->time;
	player->calls++;
	player->long_calls += call.duration >= player->long_ns;
	player->sink->end(player->sink, &call);
}

static void play_tree(struct player *player, uint32_t parent, uint32_t depth)
{
	struct call call =
		begin(player, parent, depth * FUNCTIONS / 8 + (uint32_t)player->seed % 3);
	for (uint64_t left = depth < DEEPEST ? random_next(&player->seed) % 4 : 0; left; left--)
		play_tree(player, call.node, depth + 1);
	end(player, call);
}

/* One call in the middle waits long, and makes many of the shortest calls. */
static void play(struct player *player, uint64_t calls)
{
	while (player->calls < calls / 2)
		play_tree(player, 0, 0);
	for (int i = 0; i < 10; i++) {
		struct call call = begin(player, 0, SLOW_FUNCTION);
		player->slow_start = player->time;
		for (int callee = 0; i == 9 && callee < SLOW_CALLEES; callee++)
			play_tree(player, call.node, DEEPEST);
		player->time += i == 9 ? SLOW_NS : 0;
		end(player, call);
	}
	while (player->calls < calls)
		play_tree(player, 0, 0);
	struct call cut = begin(player, 0, CUT_FUNCTION);
	cut.flags = CALL_CUT;
	player->time += SLOW_NS;
	end(player, cut);
}

static struct player make_overview(struct player settings, uint64_t calls, struct overview *out)
{
	struct slowest_calls finder;
	struct player player = settings;
	slowest_calls_init(&finder, &reader);
	player.sink = &finder.sink;
	play(&player, calls);
	slowest_calls_finish(&finder, OVERVIEW_SLICE_LIMIT / OVERVIEW_DETAIL_DIVISOR);
	overview_init(out, &finder, &(pick_vec){ 0 }, OVERVIEW_SLICE_LIMIT);
	slowest_calls_free(&finder);
	player = settings;
	player.sink = &out->sink;
	play(&player, calls);
	return player;
}

/* Each row is in order, and each slice lies in the next one of a row above. */
static void assert_nested(const slice_vec *slices, uint64_t calls)
{
	const struct slice *later[DEEPEST + 1] = { 0 };
	for (const struct slice *slice = slices->items + slices->count; slice-- > slices->items;) {
		const struct slice *next = later[slice->depth];
		const struct slice *caller = slice->depth ? later[slice->depth - 1] : slice;
		assert_true(!next || slice->end <= next->start);
		assert_true(caller && caller->start <= slice->start && slice->end <= caller->end);
		assert_true(caller == slice || (caller && caller->calls == 1));
		later[slice->depth] = slice;
		calls -= slice->calls;
	}
	assert_int_equal(calls, 0);
}

TEST(merging_keeps_long_calls_and_the_slowest_in_full)
{
	enum { CALLS = 6000000 };
	struct overview overview;
	struct player settings = { .seed = 1, .gap_bits = 8 };
	struct player player = make_overview(settings, CALLS, &overview);
	const slice_vec *slices = &overview.lanes.items[0]->slices;
	assert_in_range(slices->count, OVERVIEW_SLICE_LIMIT / 3, OVERVIEW_SLICE_LIMIT);
	assert_nested(slices, player.calls);

	struct slowest_calls counter;
	slowest_calls_init(&counter, &reader);
	settings.sink = &counter.sink;
	settings.long_ns = overview.resolution;
	play(&settings, CALLS);
	slowest_calls_free(&counter);
	uint64_t long_calls = 0, in_slow_call = 0;
	const struct slice *slow = slices->items;
	while (slow->start != player.slow_start)
		slow++;
	vec_each (slice, slices) {
		long_calls += !(slice->flags & SLICE_SEVERAL) && slice->busy >= overview.resolution;
		in_slow_call += slice->start > slow->start && slice->end < slow->end;
	}
	assert_int_equal(long_calls, settings.long_calls);
	assert_int_equal(in_slow_call, SLOW_CALLEES);

	assert_true(vec_last(slices)->flags & SLICE_CUT);
	vec_each (notable, &overview.notable_calls)
		assert_true(notable->found && notable->function != CUT_FUNCTION);
	overview_free(&overview);
}

TEST(slices_that_take_much_room_become_fewer)
{
	struct overview overview;
	struct player player =
		make_overview((struct player){ .seed = 2, .gap_bits = 24, .with_arguments = true },
			      OVERVIEW_SLICE_LIMIT - 10000, &overview);
	assert_int_equal(overview.resolution, 0);
	byte_vec packed = { 0 };
	page_pack_slices(&overview, 0, &packed);
	assert_in_range(packed.count, 4000000, 9000000);
	page_pack_slices(&overview, 30000000, &packed);
	assert_in_range(packed.count, 1000000, 3000000);
	assert_nested(&overview.lanes.items[0]->slices, player.calls);
	vec_free(&packed);
	overview_free(&overview);
}

TEST(a_run_is_named_for_the_function_with_most_of_its_time)
{
	static const uint32_t functions[] = { 1, 2, 3, 2, 2, 4 }, lengths[] = { 9, 8, 1, 8, 8, 9 };
	struct slice slices[COUNT_OF(functions)];
	size_t count = 0;
	for (uint64_t i = 0; i < COUNT_OF(functions); i++)
		count = slices_add(slices, count,
				   (struct slice){ .start = 10 * i,
						   .end = 10 * i + lengths[i],
						   .busy = lengths[i],
						   .calls = 1,
						   .function = functions[i] },
				   100);
	assert_int_equal(count, 1);
	assert_int_equal(slices[0].function, 2);
	assert_int_equal(slices[0].busy, 43);
	assert_true(slices[0].flags & SLICE_MIXED);
}

enum { WIDTH = 800, LATE_FUNCTION = 3 * WIDTH };

static void play_leaf(struct call_paths *paths, uint32_t outer, uint32_t inner, uint64_t ns)
{
	uint32_t caller = call_paths_begin(paths, 0, outer);
	uint32_t callee = call_paths_begin(paths, caller, inner);
	paths->frames.items[caller].is_single = paths->frames.items[callee].is_single = true;
	struct call call = { .node = callee, .flags = CALL_OUTERMOST, .duration = ns, .self = ns };
	call_paths_end(paths, &call);
	call.node = caller;
	call.self = 0;
	call_paths_end(paths, &call);
}

TEST(past_the_limit_of_paths_totals_stay_exact_and_long_calls_get_nodes)
{
	const uint64_t traced = 2 * (uint64_t)WIDTH * WIDTH;
	struct call_paths paths;
	call_paths_init(&paths, OVERVIEW_DEPTH_LIMIT, traced);
	for (uint32_t i = 0; i < WIDTH * WIDTH; i++)
		play_leaf(&paths, i / WIDTH, WIDTH + i % WIDTH, 1);
	play_leaf(&paths, 0, LATE_FUNCTION, traced / 2);
	call_paths_finish(&paths);
	assert_in_range(paths.tree.nodes.count, EXACT_PATH_LIMIT, PATH_LIMIT);
	assert_int_equal(paths.tree.nodes.items[0].total, traced);
	assert_int_equal(vec_last(&paths.tree.nodes)->function, LATE_FUNCTION);
	assert_int_equal(vec_last(&paths.tree.nodes)->total, traced / 2);
	assert_int_equal(paths.edges.count, WIDTH * WIDTH + 1);
	vec_each (edge, &paths.edges)
		assert_true(edge->calls == 1 && (edge->time == 1 || edge->callee == LATE_FUNCTION));
	call_paths_free(&paths);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_keeps_long_calls_and_the_slowest_in_full),
		cmocka_unit_test(slices_that_take_much_room_become_fewer),
		cmocka_unit_test(a_run_is_named_for_the_function_with_most_of_its_time),
		cmocka_unit_test(
			past_the_limit_of_paths_totals_stay_exact_and_long_calls_get_nodes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
