#include "analysis/profile/estimate.h"

#include <math.h>

enum {
	PERIODS_PER_TRACE = 32,
	CYCLES_PER_PERIOD = 6, /* one sample can be too short to meet every hot function */
	LONGEST_SAMPLE_NS = 10 * 1000 * 1000,
	/* A dropped function is short, so a longer stay in one is mostly an interruption. */
	LONGEST_STAY_NS = 50 * 1000,
	/* With this many calls of a caller in the gap, its count gives the scale. */
	ENOUGH_CALLS = 4,
};

/* The cost of an event is not known better than this, so no less of a sample's time is left. */
#define LEAST_UNTRACED_SHARE 0.05

/* A trial begins with patching, and with calls whose callers were not seen to start. So its
 * first quarter is not used. */
static void add_cycle(struct estimator *e, uint64_t whole_since, uint64_t gap)
{
	uint64_t length = MIN((gap - whole_since) / 4 * 3, LONGEST_SAMPLE_NS);
	vec_push(&e->cycles, (struct budget_cycle){ gap - length, gap, UINT64_MAX, 0 });
}

static void find_cycles(struct estimator *e, const struct trace *trace)
{
	struct map off = { 0 };
	vec_each (toggle, &trace->toggles) {
		if (toggle->of_process || toggle->by_filter)
			continue;
		if (!toggle->on && !off.count)
			add_cycle(e, e->cycles.count ? vec_last(&e->cycles)->end : 0, toggle->time);
		if (!toggle->on)
			map_put(&off, toggle->subject, 1);
		else if (map_take(&off, toggle->subject) && !off.count)
			vec_last(&e->cycles)->end = toggle->time;
	}
	map_free(&off);
}

static void assign_periods(struct estimator *e, const struct trace *trace)
{
	size_t count = MIN(e->cycles.count / CYCLES_PER_PERIOD + 1, PERIODS_PER_TRACE), at = 0;
	for (size_t i = 0; i < e->cycles.count; i++)
		e->cycles.items[i].period = e->periods + (uint32_t)(i * count / e->cycles.count);
	e->periods += (uint32_t)count;
	vec_each (toggle, &trace->toggles) {
		if (toggle->of_process || toggle->by_filter || toggle->on)
			continue;
		while (at + 1 < e->cycles.count && toggle->time >= e->cycles.items[at + 1].gap)
			at++;
		map_put(&e->dropped, map_pair(e->cycles.items[at].period, toggle->subject), 1);
	}
}

static __attribute__((noinline)) void begin_trace(struct estimator *e)
{
	const struct trace *trace = vec_last(&e->reader->traces)->trace;
	e->traces = e->reader->traces.count;
	e->cycles.count = 0;
	vec_free(&e->places);
	/* Compensated times are not those of the toggles. */
	if (e->reader->options.filter.compensate)
		return;
	e->event_ns = trace->probe_ps / 1000.0;
	find_cycles(e, trace);
	assign_periods(e, trace);
	/* A call lies deeper in the samples than in the gaps, so the tree is cut afterwards. */
	if (e->cycles.count)
		e->tree->max_depth = UINT32_MAX;
}

static bool was_dropped(const struct estimator *e, uint32_t period, uint32_t node)
{
	uint32_t function =
		catalog_code_of(&e->reader->catalog, e->tree->nodes.items[node].function);
	return map_get(&e->dropped, map_pair(period, function));
}

static struct node_usage *usage_of(struct estimator *e, uint32_t period, uint32_t node)
{
	uint32_t *last = &e->last_usages.items[node];
	if (!*last || e->usages.items[*last - 1].period != period) {
		*last = (uint32_t)map_intern(&e->usage_of, map_pair(period, node));
		if (*last > e->usages.count)
			vec_push(&e->usages, (struct node_usage){ .node = node, .period = period });
	}
	return &e->usages.items[*last - 1];
}

static uint64_t overlap(uint64_t from, uint64_t to, uint64_t other_from, uint64_t other_to)
{
	from = MAX(from, other_from);
	return MAX(MIN(to, other_to), from) - from;
}

static void add_stay(struct estimator *e, const struct thread_place *place, uint64_t until)
{
	e->node_ns.items[place->node] += (double)(until - place->since);
	for (size_t i = place->cycle; i < e->cycles.count && e->cycles.items[i].sample < until;
	     i++) {
		const struct budget_cycle *cycle = &e->cycles.items[i];
		struct node_usage *usage = usage_of(e, cycle->period, place->node);
		uint64_t sampled = overlap(place->since, until, cycle->sample, cycle->gap);
		if (sampled > LONGEST_STAY_NS && was_dropped(e, cycle->period, place->node))
			sampled = LONGEST_STAY_NS;
		usage->sample_ns += (double)sampled;
		usage->tracer_ns += until <= cycle->gap ? e->event_ns : 0;
		usage->gap_ns += (double)overlap(place->since, until, cycle->gap, cycle->end);
	}
}

/* The thread was in one node until `time`, and is now in another. Returns the cycle of that time,
 * if it has begun. */
static const struct budget_cycle *move_to(struct estimator *e, uint32_t thread, uint32_t stack,
					  uint32_t node, uint64_t time)
{
	vec_extend(&e->places, (size_t)thread + 1);
	vec_extend(&e->last_usages, e->tree->nodes.count);
	vec_extend(&e->node_ns, e->tree->nodes.count);
	struct thread_place *place = &e->places.items[thread];
	time = MAX(time, place->since);
	if (place->node && place->stack == stack)
		add_stay(e, place, time);
	while (place->cycle < e->cycles.count && e->cycles.items[place->cycle].end <= time)
		place->cycle++;
	*place = (struct thread_place){ time, node, stack, place->cycle };
	return place->cycle < e->cycles.count && e->cycles.items[place->cycle].sample <= time
		       ? &e->cycles.items[place->cycle]
		       : NULL;
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct estimator *e = (struct estimator *)sink;
	if (unlikely(e->traces != e->reader->traces.count))
		begin_trace(e);
	return e->tree->sink.begin(&e->tree->sink, thread, parent, function);
}

static void start_call(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct estimator *e = (struct estimator *)sink;
	if (e->cycles.count)
		move_to(e, thread, stack, node & ~TREE_NODE_CUT, time);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct estimator *e = (struct estimator *)sink;
	e->tree->sink.end(&e->tree->sink, call);
	if (!e->cycles.count)
		return;
	bool has_node = !(call->node & TREE_NODE_CUT);
	uint32_t caller =
		has_node ? e->tree->nodes.items[call->node].parent : call->node & ~TREE_NODE_CUT;
	const struct budget_cycle *cycle = move_to(e, call->thread, call->stack, caller, call->end);
	/* A call that is cut off by the drop seems to end in the sample, but may be the only one.
	 */
	if (!cycle || !has_node || call->flags & CALL_INHERITED ||
	    (call->flags & CALL_CUT && call->end <= cycle->gap))
		return;
	struct node_usage *usage = usage_of(e, cycle->period, call->node);
	*(call->end < cycle->gap ? &usage->sample_calls : &usage->gap_calls) += 1;
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct tree *tree = ((struct estimator *)sink)->tree;
	tree->sink.spent(&tree->sink, spent);
}

/* A trace with dropped functions is never split, so twins have nothing to estimate. */
static struct sink *split(struct sink *sink)
{
	struct tree *tree = ((struct estimator *)sink)->tree;
	return tree->sink.split(&tree->sink);
}

static bool join(struct sink *sink, struct sink **twins, size_t count, bool wanted)
{
	struct tree *tree = ((struct estimator *)sink)->tree;
	return tree->sink.join(&tree->sink, twins, count, wanted);
}

struct sink *estimator_init(struct estimator *e, struct tree *tree, const struct reader *reader)
{
	*e = (struct estimator){ .sink = { .begin = begin_call,
					   .started = start_call,
					   .end = end_call,
					   .spent = tree->sink.spent ? add_spent : NULL,
					   .split = split,
					   .join = join },
				 .tree = tree,
				 .reader = reader,
				 .max_depth = tree->max_depth };
	return &e->sink;
}

/* The nodes whose paths are the same once the dropped functions are left out. A gap cannot tell
 * them apart. Some are of one kept function, and the rest are dropped functions below those. */
struct node_group {
	double sample_ns, gap_ns;
	double sample_calls, gap_calls; /* of the kept function */
	double gap_self;                /* gap_ns, in the tree's own measure */
	double dropped_self;            /* the same, of the dropped functions in the sample */
	double left;                    /* of gap_self, for the kept function */
	uint32_t home; /* the kept function's node that the sample saw most, or 0 */
	double home_weight;
};

struct node_estimate {
	double calls, self;
	double self_per_ns;
	uint32_t group;
	uint32_t moves_to; /* where its calls go if its group has no sample */
};

struct sharing {
	struct estimator *estimator;
	VEC(struct node_estimate) nodes;
	VEC(struct node_group) groups; /* the first is of the root, which has no time to share */
};

static void form_groups(struct sharing *s, uint32_t period)
{
	const struct tree *tree = s->estimator->tree;
	struct map numbers = { 0 };
	for (uint32_t i = 1; i < s->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		uint32_t above = s->nodes.items[node->parent].group;
		s->nodes.items[i].moves_to = 0;
		s->nodes.items[i].group =
			was_dropped(s->estimator, period, i)
				? above
				: (uint32_t)map_intern(&numbers, map_pair(above, node->function));
	}
	vec_free(&s->groups);
	vec_extend(&s->groups, numbers.count + 1);
	map_free(&numbers);
}

static void add_to_group(struct sharing *s, struct node_usage *usage)
{
	const struct node_estimate *node = &s->nodes.items[usage->node];
	struct node_group *group = &s->groups.items[node->group];
	usage->sample_ns =
		MAX(usage->sample_ns - usage->tracer_ns, usage->sample_ns * LEAST_UNTRACED_SHARE);
	group->sample_ns += usage->sample_ns;
	group->gap_ns += usage->gap_ns;
	group->left = group->gap_self += usage->gap_ns * node->self_per_ns;
	if (was_dropped(s->estimator, usage->period, usage->node)) {
		group->dropped_self += usage->sample_ns * node->self_per_ns;
		return;
	}
	group->sample_calls += usage->sample_calls;
	group->gap_calls += usage->gap_calls;
	double weight = usage->sample_calls + (usage->sample_ns > 0);
	if (weight > group->home_weight) {
		group->home = usage->node;
		group->home_weight = weight;
	}
}

static void change(struct sharing *s, uint32_t node, double calls, double self)
{
	vec_extend(&s->nodes, s->estimator->tree->nodes.count);
	struct tree_node *shown = &s->estimator->tree->nodes.items[node];
	s->nodes.items[node].calls += calls;
	s->nodes.items[node].self += self;
	shown->is_estimated |= fabs(calls) >= 1;
	shown->has_estimated_self |= fabs(self) >= 1;
}

/* A function too rare for the sample goes along with its nearest caller that is in it. */
static uint32_t place_for_unsampled(struct sharing *s, uint32_t node)
{
	struct tree *tree = s->estimator->tree;
	VEC(uint32_t) path = { 0 };
	uint32_t to = 0;
	for (; node && !to; node = tree->nodes.items[node].parent) {
		const struct node_estimate *known = &s->nodes.items[node];
		bool begins_group =
			known->group != s->nodes.items[tree->nodes.items[node].parent].group;
		to = known->moves_to ? known->moves_to
		     : begins_group  ? s->groups.items[known->group].home
				     : 0;
		if (!to)
			vec_push(&path, node);
	}
	while (path.count) {
		node = path.items[--path.count];
		to = tree->sink.begin(&tree->sink, 0, to, tree->nodes.items[node].function) &
		     ~TREE_NODE_CUT;
		s->nodes.items[node].moves_to = to;
	}
	vec_free(&path);
	return to;
}

static void give_to_dropped(struct sharing *s, const struct node_usage *usage,
			    struct node_group *group, double measured)
{
	double by_time = group->gap_ns / group->sample_ns,
	       scale = group->sample_calls > 0 && group->gap_calls >= (int)ENOUGH_CALLS
			       ? group->gap_calls / group->sample_calls
			       : by_time;
	/* Tracing takes up idle time, so a gap can have more time for each call than the sample. */
	double room = group->gap_self / MAX(group->dropped_self, 1),
	       self = usage->sample_ns * s->nodes.items[usage->node].self_per_ns *
		      MIN(MIN(scale, by_time), room);
	group->left -= self;
	change(s, usage->node, usage->sample_calls * scale - usage->gap_calls, self - measured);
}

static void give_to_kept(struct sharing *s, const struct node_usage *usage,
			 const struct node_group *group, double measured)
{
	double share = group->sample_calls > 0 ? usage->sample_calls / group->sample_calls
					       : usage->node == group->home;
	change(s, usage->node, share * group->gap_calls - usage->gap_calls,
	       share * group->left - measured);
}

/* The dropped functions take their shares first, and the kept ones have the rest. */
static void share_out(struct sharing *s, const struct node_usage *usage, bool to_dropped)
{
	struct node_estimate node = s->nodes.items[usage->node];
	struct node_group *group = &s->groups.items[node.group];
	double measured = usage->gap_ns * node.self_per_ns;
	if (!node.group || was_dropped(s->estimator, usage->period, usage->node) != to_dropped)
		return;
	if (group->home && group->sample_ns > 0) {
		if (to_dropped)
			give_to_dropped(s, usage, group, measured);
		else
			give_to_kept(s, usage, group, measured);
		return;
	}
	uint32_t to = place_for_unsampled(s, usage->node);
	if (to != usage->node) {
		change(s, usage->node, -usage->gap_calls, -measured);
		change(s, to, usage->gap_calls, measured);
	}
}

static int compare_usages(const void *left, const void *right)
{
	const struct node_usage *a = left, *b = right;
	return COMPARE(map_pair(a->period, a->node), map_pair(b->period, b->node));
}

static void estimate(struct estimator *e)
{
	struct sharing s = { .estimator = e };
	vec_extend(&s.nodes, e->tree->nodes.count);
	for (size_t i = 0; i < e->node_ns.count; i++)
		s.nodes.items[i].self_per_ns =
			(double)e->tree->nodes.items[i].self / MAX(e->node_ns.items[i], 1);
	vec_sort(&e->usages, compare_usages);
	struct node_usage *all_end = e->usages.items + e->usages.count;
	for (struct node_usage *first = e->usages.items, *end = first; first < all_end;
	     first = end) {
		form_groups(&s, first->period);
		for (; end < all_end && end->period == first->period; end++)
			add_to_group(&s, end);
		for (const struct node_usage *usage = first; usage < end; usage++)
			share_out(&s, usage, true);
		for (const struct node_usage *usage = first; usage < end; usage++)
			share_out(&s, usage, false);
	}
	for (size_t i = 0; i < s.nodes.count; i++) {
		struct tree_node *node = &e->tree->nodes.items[i];
		node->calls = (uint64_t)MAX((double)node->calls + s.nodes.items[i].calls + 0.5, 0);
		node->self = (uint64_t)MAX((double)node->self + s.nodes.items[i].self + 0.5, 0);
	}
	vec_free(&s.nodes);
	vec_free(&s.groups);
}

void estimator_finish(struct estimator *e)
{
	tree_apply_weight(e->tree);
	if (e->usages.count)
		estimate(e);
	e->tree->max_depth = e->max_depth;
	vec_free(&e->cycles);
	vec_free(&e->places);
	map_free(&e->dropped);
	vec_free(&e->usages);
	map_free(&e->usage_of);
	vec_free(&e->last_usages);
	vec_free(&e->node_ns);
}
