#include "analysis/slow/collect.h"

/* The node number of a call inside a collected call is this bit and the index of its first frame.
 * That of any other call is its function + 1. */
#define COLLECTED (UINT32_C(1) << 31)

enum { NODE_BUDGET = 1 << 20, LONGEST_FOLDED_CYCLE = 8 };

static void marks_push(mark_vec *marks, const struct mark *mark)
{
	vec_push(marks, *mark);
	vec_last(marks)->bytes = mark->size ? xmemdup(mark->bytes, mark->size, mark->size) : NULL;
}

static void marks_cut(mark_vec *marks, size_t count)
{
	while (marks->count > count)
		free((void *)marks->items[--marks->count].bytes);
}

static void marks_release(mark_vec *marks)
{
	marks_cut(marks, 0);
	vec_free(marks);
}

static ALWAYS_INLINE struct usage *usage_table_get(struct usage_table *table, uint32_t function)
{
	uint64_t number = map_intern(&table->by_function, function);
	if (unlikely(number > table->list.count))
		vec_push(&table->list, (struct usage){ .function = function });
	return &table->list.items[number - 1];
}

struct usage usage_table_find(const struct usage_table *table, uint32_t function)
{
	uint64_t number = map_get(&table->by_function, function);
	return number ? table->list.items[number - 1] : (struct usage){ 0 };
}

static void usage_table_add(struct usage_table *table, const struct usage_table *more)
{
	vec_each (usage, &more->list) {
		struct usage *sum = usage_table_get(table, usage->function);
		sum->calls += usage->calls;
		sum->self += usage->self;
		sum->uncertain += usage->uncertain;
		state_times_merge(&sum->self_states, &usage->self_states);
		if (sum->open) /* a call around these will bring the total */
			continue;
		sum->total += usage->total;
		state_times_merge(&sum->total_states, &usage->total_states);
	}
}

static void usage_table_free(struct usage_table *table)
{
	vec_free(&table->list);
	map_free(&table->by_function);
}

/* Returns the tree node for a call. Recursion would make the tree as deep as the stack, so direct
 * recursion stays in its node, and a longer cycle is shown twice and then returns to an earlier
 * node. */
static uint32_t tree_enter(struct tree *tree, size_t node_limit, uint32_t parent,
			   const struct usage *usage)
{
	bool cycles =
		usage->open > 2 && !map_get(&tree->children, map_pair(parent, usage->function));
	uint32_t ancestor = parent, reach = cycles ? LONGEST_FOLDED_CYCLE : 1;
	for (; reach && ancestor && ancestor < tree->nodes.count; reach--) {
		if (tree->nodes.items[ancestor].function == usage->function)
			return ancestor;
		ancestor = tree->nodes.items[ancestor].parent;
	}
	if (tree->nodes.count >= node_limit)
		tree->max_depth = 0; /* no more paths are added */
	return tree->sink.begin(&tree->sink, 0, parent, usage->function);
}

static uint32_t add_frame(struct collector *collector, uint32_t index, uint32_t parent_node,
			  uint32_t function, uint32_t next)
{
	struct collected_call *collected = &collector->calls.items[index];
	struct usage *used = usage_table_get(&collected->usages, function);
	if (collected->has_stopped && !used->open)
		for (size_t state = STATE_BLOCKED; state < RUN_STATES; state++)
			used->total_states.ns[state] -= collected->states.ns[state];
	used->open++;
	if (!collector->unused_frames) {
		collector->unused_frames = (uint32_t)collector->frames.count;
		vec_push(&collector->frames, (struct collector_frame){ 0 });
	}
	uint32_t number = collector->unused_frames;
	struct collector_frame *frame = &collector->frames.items[number];
	collector->unused_frames = frame->next;
	*frame = (struct collector_frame){ index, (uint32_t)(used - collected->usages.list.items),
					   .next = next };
	if (collector->keeps_trees && collected->pick.slow)
		frame->node =
			tree_enter(&collected->tree, collected->node_limit, parent_node, used);
	return number;
}

static uint32_t function_of(const struct collector *collector, uint32_t node)
{
	if (!(node & COLLECTED))
		return node ? node - 1 : NO_CALLER;
	const struct collector_frame *frame = &collector->frames.items[node & ~COLLECTED];
	return collector->calls.items[frame->collected].usages.list.items[frame->usage].function;
}

/* The first frame of a call, or 0 if it lies outside all collected calls. */
static uint32_t frames_of(uint32_t node)
{
	return node & COLLECTED ? node & ~COLLECTED : 0;
}

static struct collector_thread *thread_of(struct collector *collector, uint32_t thread)
{
	thread += *collector->first_thread;
	return thread < collector->threads.count ? &collector->threads.items[thread] : NULL;
}

/* NULL if none of the function's calls is picked. */
static uint64_t *marks_used_by(const struct collector *collector, struct collector_thread *thread,
			       uint32_t function)
{
	uint32_t number = function < collector->baseline_of.count
				  ? collector->baseline_of.items[function]
				  : 0;
	vec_extend(&thread->marks_used, number);
	return number ? &thread->marks_used.items[number - 1] : NULL;
}

static void use_recent(const struct collector *collector, struct collector_thread *thread,
		       uint32_t function)
{
	uint64_t *used = marks_used_by(collector, thread, function);
	if (used)
		*used = thread->marks_seen;
}

static ALWAYS_INLINE uint32_t add_frames(struct collector *collector, uint32_t parent,
					 uint32_t function)
{
	uint32_t frames = 0;
	for (uint32_t at = frames_of(parent); at; at = collector->frames.items[at].next)
		frames = add_frame(collector, collector->frames.items[at].collected,
				   collector->frames.items[at].node, function, frames);
	return frames;
}

static __attribute__((noinline)) uint32_t start_collecting(struct collector *collector,
							   struct collector_thread *thread,
							   uint32_t parent, uint32_t function)
{
	uint32_t index = (uint32_t)thread->next++, frames = 0;
	struct collected_call *collected = &collector->calls.items[index];
	if (collected < vec_last(&collector->calls) &&
	    collected[1].pick.thread == collected->pick.thread)
		thread->wanted = collected[1].pick.ordinal;
	if (collected->pick.function != function) /* the file was replaced between the readings */
		return add_frames(collector, parent, function);
	collected->begun = true;
	collected->caller = function_of(collector, parent);
	if (collected->pick.slow) {
		vec_each (span, &thread->spans)
			marks_push(&collected->context, span);
		const uint64_t *used = marks_used_by(collector, thread, function);
		if (thread->recent.count && used && *used != thread->marks_seen)
			marks_push(&collected->context, thread->recent.items);
	}
	if (collector->keeps_trees)
		frames = add_frames(collector, parent, function);
	else if (frames_of(parent))
		collected->outer =
			&collector->calls
				 .items[collector->frames.items[frames_of(parent)].collected];
	frames = add_frame(collector, index, 0, function, frames);
	collector->frames.items[frames].root = true;
	return frames;
}

static uint32_t begin_call(struct sink *sink, uint32_t number, uint32_t parent, uint32_t function)
{
	struct collector *collector = (struct collector *)sink;
	struct collector_thread *thread = thread_of(collector, number);
	uint32_t frames = thread && unlikely(++thread->begun == thread->wanted)
				  ? start_collecting(collector, thread, parent, function)
				  : add_frames(collector, parent, function);
	if (thread && unlikely(thread->recent.count))
		use_recent(collector, thread, function);
	return frames ? COLLECTED | frames : function + 1;
}

void collector_start(struct collector *collector, uint32_t node, uint64_t time)
{
	const struct collector_frame *frame = &collector->frames.items[frames_of(node)];
	if (unlikely(frame->root))
		collector->calls.items[frame->collected].start = time;
}

static void note_start(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	(void)thread, (void)stack;
	collector_start((struct collector *)sink, node, time);
}

static __attribute__((noinline)) void finish_collecting(struct collector *collector,
							struct collected_call *collected,
							const struct call *call)
{
	collected->call = *call;
	collected->call.values = NULL;
	collected->call.duration = call_latency(call);
	collected->start -= MIN(collected->start, call->missing);
	collected->ended = call_has_latency(call);
	if (collected->outer)
		usage_table_add(&collected->outer->usages, &collected->usages);
	if (collected->pick.typical && collected->ended && !call->missing) {
		struct baseline *baseline =
			&collector->baselines
				 .items[collector->baseline_of.items[call->function] - 1];
		baseline->count++;
		baseline->duration += call->duration;
		state_times_merge(&baseline->states, &collected->states);
		usage_table_add(&baseline->usages, &collected->usages);
	}
	map_free(&collected->usages.by_function);
	if (!collected->pick.slow) {
		vec_free(&collected->usages.list);
		return;
	}
	call_values_copy(&collected->values, call->values);
	waits_sort(&collected->waits);
	if (collector->keeps_trees)
		tree_finish(&collected->tree);
}

static void end_frame(struct collector *collector, const struct collector_frame *frame,
		      const struct call *call)
{
	struct collected_call *collected = &collector->calls.items[frame->collected];
	struct usage *usage = &collected->usages.list.items[frame->usage];
	usage->calls++;
	usage->self += call->self;
	usage->uncertain += call->flags & CALL_UNASSIGNED ? call->self : 0;
	if (!--usage->open) {
		usage->total += call->duration;
		if (collected->has_stopped)
			for (size_t state = STATE_BLOCKED; state < RUN_STATES; state++)
				usage->total_states.ns[state] += collected->states.ns[state];
	}
	if (collector->keeps_trees && collected->pick.slow) {
		struct call in_tree = *call;
		in_tree.node = frame->node;
		collected->tree.sink.end(&collected->tree.sink, &in_tree);
	}
	if (frame->root)
		finish_collecting(collector, collected, call);
}

void collector_end(struct collector *collector, uint32_t node, const struct call *call)
{
	struct collector_thread *thread = thread_of(collector, call->thread);
	if (thread && unlikely(thread->recent.count))
		use_recent(collector, thread, call->function);
	for (uint32_t at = frames_of(node), next; at; at = next) {
		struct collector_frame *frame = &collector->frames.items[at];
		end_frame(collector, frame, call);
		next = frame->next;
		frame->next = collector->unused_frames;
		collector->unused_frames = at;
	}
}

static void end_call(struct sink *sink, const struct call *call)
{
	collector_end((struct collector *)sink, call->node, call);
}

static void follow_context(struct collector_thread *thread, const struct mark *mark)
{
	if (mark->kind == MARK_ARGUMENT)
		return;
	marks_cut(&thread->recent, 0);
	thread->marks_seen++;
	if (mark->kind == MARK_SPAN_END)
		marks_cut(&thread->spans, MAX(thread->spans.count, 1) - 1);
	else
		marks_push(mark->kind == MARK_SPAN_BEGIN ? &thread->spans : &thread->recent, mark);
}

static void keep_mark(struct collector *collector, struct collected_call *collected,
		      const struct mark *mark)
{
	for (; collected; collected = collected->outer) {
		if (collected->pick.slow && collected->mark_count++ < COLLECTED_MARK_LIMIT) {
			marks_push(&collected->marks, mark);
			collector->marks_kept++;
		}
	}
}

static void take_mark(struct sink *sink, const struct mark *mark)
{
	struct collector *collector = (struct collector *)sink;
	struct collector_thread *thread = thread_of(collector, mark->thread);
	if (thread)
		follow_context(thread, mark);
	for (uint32_t at = frames_of(mark->node); at; at = collector->frames.items[at].next) {
		const struct collector_frame *frame = &collector->frames.items[at];
		struct collected_call *collected = &collector->calls.items[frame->collected];
		if (collected && mark->kind == MARK_ARGUMENT && frame->root) {
			collected->has_argument = true;
			collected->argument = mark->value;
		}
		if (mark->kind != MARK_ARGUMENT)
			keep_mark(collector, collected, mark);
	}
}

static void take_spent(struct sink *sink, const struct spent_time *spent)
{
	struct collector *collector = (struct collector *)sink;
	for (uint32_t at = frames_of(spent->node); at; at = collector->frames.items[at].next) {
		const struct collector_frame *frame = &collector->frames.items[at];
		struct collected_call *collected = &collector->calls.items[frame->collected];
		state_times_add(&collected->usages.list.items[frame->usage].self_states,
				&spent->stretch);
		for (; collected; collected = collected->outer) {
			state_times_add(&collected->states, &spent->stretch);
			collected->has_stopped |= spent->stretch.state != STATE_RUNNING;
			if (!collected->pick.slow)
				continue;
			sample_counts_add(&collected->samples, &spent->stretch);
			if (spent->stretch.state == STATE_BLOCKED)
				waits_add(&collected->waits, spent,
					  *collector->first_thread + spent->thread);
		}
	}
}

/* Shares NODE_BUDGET among the slow calls: half of it evenly, and half by their durations. */
static void init_trees(struct collector *collector)
{
	double count = 0, time = 1;
	vec_each (collected, &collector->calls) {
		count += collected->pick.slow;
		time += collected->pick.slow ? (double)collected->pick.duration : 0;
	}
	vec_each (collected, &collector->calls) {
		if (!collected->pick.slow)
			continue;
		double share = (1 / count + (double)collected->pick.duration / time) / 2;
		collected->node_limit = (size_t)(share * (int)NODE_BUDGET);
		tree_init(&collected->tree, UINT32_MAX);
	}
}

void collector_init(struct collector *collector, const pick_vec *picks, bool keeps_trees,
		    const uint32_t *first_thread)
{
	*collector = (struct collector){ .sink = { begin_call, note_start, end_call, take_mark,
						   .spent = take_spent },
					 .keeps_trees = keeps_trees,
					 .first_thread = first_thread };
	collector->sink.wants_values = true;
	vec_extend(&collector->frames, 1);
	vec_reserve(&collector->calls, picks->count);
	vec_each (pick, picks) {
		vec_extend(&collector->baseline_of, (size_t)pick->function + 1);
		if (!collector->baseline_of.items[pick->function]) {
			vec_push(&collector->baselines, (struct baseline){ 0 });
			collector->baseline_of.items[pick->function] =
				(uint32_t)collector->baselines.count;
		}
		vec_extend(&collector->threads, (size_t)pick->thread + 1);
		struct collector_thread *thread = &collector->threads.items[pick->thread];
		if (!thread->wanted) {
			thread->wanted = pick->ordinal;
			thread->next = collector->calls.count;
		}
		vec_push(&collector->calls, (struct collected_call){ .pick = *pick });
	}
	if (keeps_trees)
		init_trees(collector);
}

const struct baseline *collector_baseline(const struct collector *collector, uint32_t function)
{
	return &collector->baselines.items[collector->baseline_of.items[function] - 1];
}

void collector_free(struct collector *collector)
{
	vec_each (collected, &collector->calls) {
		call_values_free(&collected->values);
		usage_table_free(&collected->usages);
		tree_free(&collected->tree);
		marks_release(&collected->context);
		marks_release(&collected->marks);
		waits_free(&collected->waits);
		map_free(&collected->samples.by_place);
	}
	vec_each (thread, &collector->threads) {
		marks_release(&thread->spans);
		marks_release(&thread->recent);
		vec_free(&thread->marks_used);
	}
	vec_each (baseline, &collector->baselines)
		usage_table_free(&baseline->usages);
	vec_free(&collector->baselines);
	vec_free(&collector->baseline_of);
	vec_free(&collector->calls);
	vec_free(&collector->threads);
	vec_free(&collector->frames);
}
