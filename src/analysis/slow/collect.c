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
	uint64_t usage = map_intern(&collected->usage_of, function);
	if (usage > collected->usages.count)
		vec_push(&collected->usages, (struct usage){ .function = function });
	struct usage *used = &collected->usages.items[usage - 1];
	for (size_t state = 0; !used->open && state < RUN_STATES; state++)
		used->total_states.ns[state] -= collected->states.ns[state];
	used->open++;
	if (!collector->unused_frames) {
		collector->unused_frames = (uint32_t)collector->frames.count;
		vec_push(&collector->frames, (struct collector_frame){ 0 });
	}
	uint32_t number = collector->unused_frames;
	struct collector_frame *frame = &collector->frames.items[number];
	collector->unused_frames = frame->next;
	*frame = (struct collector_frame){ index, (uint32_t)usage - 1, .next = next };
	if (collected->pick.slow)
		frame->node =
			tree_enter(&collected->tree, collected->node_limit, parent_node, used);
	return number;
}

static uint32_t function_of(const struct collector *collector, uint32_t node)
{
	if (!(node & COLLECTED))
		return node ? node - 1 : NO_CALLER;
	const struct collector_frame *frame = &collector->frames.items[node & ~COLLECTED];
	return collector->calls.items[frame->collected].usages.items[frame->usage].function;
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

static uint32_t start_collecting(struct collector *collector, struct collector_thread *thread,
				 uint32_t caller, uint32_t function, uint32_t frames)
{
	uint32_t index = (uint32_t)thread->next++;
	struct collected_call *collected = &collector->calls.items[index];
	if (collected < vec_last(&collector->calls) &&
	    collected[1].pick.thread == collected->pick.thread)
		thread->wanted = collected[1].pick.ordinal;
	if (collected->pick.function != function)
		return frames; /* the file was replaced between the readings */
	collected->caller = caller;
	if (collected->pick.slow) {
		vec_each (span, &thread->spans)
			marks_push(&collected->context, span);
		vec_each (mark, &thread->recent)
			marks_push(&collected->context, mark);
	}
	frames = add_frame(collector, index, 0, function, frames);
	collector->frames.items[frames].root = true;
	return frames;
}

static void forget_recent(const struct collector *collector, struct collector_thread *thread,
			  uint32_t function)
{
	const struct selector *selector = collector->selector;
	if (function < selector->match_of.count && selector->match_of.items[function])
		marks_cut(&thread->recent, 0);
}

static uint32_t begin_call(struct sink *sink, uint32_t number, uint32_t parent, uint32_t function)
{
	struct collector *collector = (struct collector *)sink;
	struct collector_thread *thread = thread_of(collector, number);
	uint32_t frames = 0;
	for (uint32_t at = frames_of(parent); at; at = collector->frames.items[at].next)
		frames = add_frame(collector, collector->frames.items[at].collected,
				   collector->frames.items[at].node, function, frames);
	if (thread && unlikely(++thread->begun == thread->wanted))
		frames = start_collecting(collector, thread, function_of(collector, parent),
					  function, frames);
	if (thread && unlikely(thread->recent.count))
		forget_recent(collector, thread, function);
	return frames ? COLLECTED | frames : function + 1;
}

static void note_start(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct collector *collector = (struct collector *)sink;
	(void)thread, (void)stack;
	if (likely(!(node & COLLECTED)))
		return;
	const struct collector_frame *frame = &collector->frames.items[frames_of(node)];
	if (frame->root)
		collector->calls.items[frame->collected].start = time;
}

static void end_frame(struct collected_call *collected, const struct collector_frame *frame,
		      const struct call *call)
{
	struct usage *usage = &collected->usages.items[frame->usage];
	usage->calls++;
	usage->self += call->self;
	usage->uncertain += call->flags & CALL_UNASSIGNED ? call->self : 0;
	if (!--usage->open) {
		usage->total += call->duration;
		state_times_merge(&usage->total_states, &collected->states);
	}
	if (collected->pick.slow) {
		struct call in_tree = *call;
		in_tree.node = frame->node;
		collected->tree.sink.end(&collected->tree.sink, &in_tree);
	}
	if (!frame->root)
		return;
	collected->call = *call;
	collected->call.values = NULL;
	call_values_copy(&collected->values, call->values);
	collected->call.duration = call_latency(call);
	collected->start -= MIN(collected->start, call->missing);
	collected->ended = call_has_latency(call);
	waits_sort(&collected->waits);
	if (collected->pick.slow)
		tree_finish(&collected->tree);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct collector *collector = (struct collector *)sink;
	struct collector_thread *thread = thread_of(collector, call->thread);
	if (thread && unlikely(thread->recent.count))
		forget_recent(collector, thread, call->function);
	for (uint32_t at = frames_of(call->node), next; at; at = next) {
		struct collector_frame *frame = &collector->frames.items[at];
		end_frame(&collector->calls.items[frame->collected], frame, call);
		next = frame->next;
		frame->next = collector->unused_frames;
		collector->unused_frames = at;
	}
}

static void follow_context(struct collector_thread *thread, const struct mark *mark)
{
	if (mark->kind == MARK_ARGUMENT)
		return;
	marks_cut(&thread->recent, 0);
	if (mark->kind == MARK_SPAN_END)
		marks_cut(&thread->spans, MAX(thread->spans.count, 1) - 1);
	else
		marks_push(mark->kind == MARK_SPAN_BEGIN ? &thread->spans : &thread->recent, mark);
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
		if (mark->kind == MARK_ARGUMENT && frame->root) {
			collected->has_argument = true;
			collected->argument = mark->value;
		} else if (mark->kind != MARK_ARGUMENT && collected->pick.slow &&
			   collected->mark_count++ < COLLECTED_MARK_LIMIT) {
			marks_push(&collected->marks, mark);
		}
	}
}

static void take_spent(struct sink *sink, const struct spent_time *spent)
{
	struct collector *collector = (struct collector *)sink;
	for (uint32_t at = frames_of(spent->node); at; at = collector->frames.items[at].next) {
		const struct collector_frame *frame = &collector->frames.items[at];
		struct collected_call *collected = &collector->calls.items[frame->collected];
		state_times_add(&collected->states, &spent->stretch);
		state_times_add(&collected->usages.items[frame->usage].self_states,
				&spent->stretch);
		if (!collected->pick.slow)
			continue;
		sample_counts_add(&collected->samples, &spent->stretch);
		if (spent->stretch.state == STATE_BLOCKED)
			waits_add(&collected->waits, spent,
				  *collector->first_thread + spent->thread);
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

void collector_init(struct collector *collector, const struct selector *selector,
		    const pick_vec *picks, const uint32_t *first_thread)
{
	*collector = (struct collector){ .sink = { begin_call, note_start, end_call, take_mark,
						   .spent = take_spent },
					 .selector = selector,
					 .first_thread = first_thread };
	collector->sink.wants_values = true;
	vec_extend(&collector->frames, 1);
	vec_each (pick, picks) {
		vec_extend(&collector->threads, (size_t)pick->thread + 1);
		struct collector_thread *thread = &collector->threads.items[pick->thread];
		if (!thread->wanted) {
			thread->wanted = pick->ordinal;
			thread->next = collector->calls.count;
		}
		vec_push(&collector->calls, (struct collected_call){ .pick = *pick });
	}
	init_trees(collector);
}

void collector_free(struct collector *collector)
{
	vec_each (collected, &collector->calls) {
		call_values_free(&collected->values);
		vec_free(&collected->usages);
		map_free(&collected->usage_of);
		tree_free(&collected->tree);
		marks_release(&collected->context);
		marks_release(&collected->marks);
		waits_free(&collected->waits);
		map_free(&collected->samples.by_place);
	}
	vec_each (thread, &collector->threads) {
		marks_release(&thread->spans);
		marks_release(&thread->recent);
	}
	vec_free(&collector->calls);
	vec_free(&collector->threads);
	vec_free(&collector->frames);
}
