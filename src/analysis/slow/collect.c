#include "analysis/slow/collect.h"

/* Inside a capture, a call's number is this and its frame. Outside, it is its function + 1. */
#define CAPTURED (UINT32_C(1) << 31)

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

/* Recursion would make the tree as deep as the stack. A direct one stays in its node, and a longer
 * cycle is shown twice before it returns to an earlier node. */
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
	struct collected_call *capture = &collector->calls.items[index];
	uint64_t usage = map_get(&capture->usage_of, function);
	if (!usage) {
		vec_push(&capture->usages, (struct usage){ .function = function });
		map_put(&capture->usage_of, function, usage = capture->usages.count);
	}
	capture->usages.items[usage - 1].open++;
	if (!collector->unused_frames) {
		collector->unused_frames = (uint32_t)collector->frames.count;
		vec_push(&collector->frames, (struct capture_frame){ 0 });
	}
	uint32_t number = collector->unused_frames;
	struct capture_frame *frame = &collector->frames.items[number];
	collector->unused_frames = frame->next;
	*frame = (struct capture_frame){ index, (uint32_t)usage - 1, .next = next };
	if (capture->pick.slow)
		frame->node = tree_enter(&capture->tree, capture->node_limit, parent_node,
					 &capture->usages.items[usage - 1]);
	return number;
}

static uint32_t function_of(const struct collector *collector, uint32_t node)
{
	if (!(node & CAPTURED))
		return node ? node - 1 : NO_CALLER;
	const struct capture_frame *frame = &collector->frames.items[node & ~CAPTURED];
	return collector->calls.items[frame->capture].usages.items[frame->usage].function;
}

/* The first frame of a call, or 0 if it is in no capture. */
static uint32_t frames_of(uint32_t node)
{
	return node & CAPTURED ? node & ~CAPTURED : 0;
}

static struct capture_thread *thread_of(struct collector *collector, uint32_t thread)
{
	thread += *collector->first_thread;
	return thread < collector->threads.count ? &collector->threads.items[thread] : NULL;
}

static uint32_t start_capture(struct collector *collector, struct capture_thread *thread,
			      uint32_t caller, uint32_t function, uint32_t frames)
{
	uint32_t index = (uint32_t)thread->next++;
	struct collected_call *capture = &collector->calls.items[index];
	if (capture < vec_last(&collector->calls) && capture[1].pick.thread == capture->pick.thread)
		thread->wanted = capture[1].pick.ordinal;
	if (capture->pick.function != function)
		return frames; /* the file was replaced between the readings */
	capture->caller = caller;
	if (capture->pick.slow) {
		vec_each (span, &thread->spans)
			marks_push(&capture->context, span);
		vec_each (mark, &thread->recent)
			marks_push(&capture->context, mark);
	}
	frames = add_frame(collector, index, 0, function, frames);
	collector->frames.items[frames].root = true;
	return frames;
}

static void forget_recent(const struct collector *collector, struct capture_thread *thread,
			  uint32_t function)
{
	const struct selector *selector = collector->selector;
	if (function < selector->subject_of.count && selector->subject_of.items[function])
		marks_cut(&thread->recent, 0);
}

static uint32_t begin_call(struct sink *sink, uint32_t number, uint32_t parent, uint32_t function)
{
	struct collector *collector = (struct collector *)sink;
	struct capture_thread *thread = thread_of(collector, number);
	uint32_t frames = 0;
	for (uint32_t at = frames_of(parent); at; at = collector->frames.items[at].next)
		frames = add_frame(collector, collector->frames.items[at].capture,
				   collector->frames.items[at].node, function, frames);
	if (thread && unlikely(++thread->begun == thread->wanted))
		frames = start_capture(collector, thread, function_of(collector, parent), function,
				       frames);
	if (thread && unlikely(thread->recent.count))
		forget_recent(collector, thread, function);
	return frames ? CAPTURED | frames : function + 1;
}

static void note_start(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct collector *collector = (struct collector *)sink;
	(void)thread, (void)stack;
	if (likely(!(node & CAPTURED)))
		return;
	const struct capture_frame *frame = &collector->frames.items[frames_of(node)];
	if (frame->root)
		collector->calls.items[frame->capture].start = time;
}

static void end_frame(struct collected_call *capture, const struct capture_frame *frame,
		      const struct call *call)
{
	struct usage *usage = &capture->usages.items[frame->usage];
	usage->calls++;
	usage->self += call->self;
	usage->uncertain += MIN(call->uncertain, call->self);
	usage->total += --usage->open ? 0 : call->duration;
	if (capture->pick.slow) {
		struct call in_tree = *call;
		in_tree.node = frame->node;
		capture->tree.sink.end(&capture->tree.sink, &in_tree);
	}
	if (!frame->root)
		return;
	capture->call = *call;
	capture->ended = call_is_whole(call);
	if (capture->pick.slow)
		tree_finish(&capture->tree);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct collector *collector = (struct collector *)sink;
	struct capture_thread *thread = thread_of(collector, call->thread);
	if (thread && unlikely(thread->recent.count))
		forget_recent(collector, thread, call->function);
	for (uint32_t at = frames_of(call->node), next; at; at = next) {
		struct capture_frame *frame = &collector->frames.items[at];
		end_frame(&collector->calls.items[frame->capture], frame, call);
		next = frame->next;
		frame->next = collector->unused_frames;
		collector->unused_frames = at;
	}
}

static void follow_context(struct capture_thread *thread, const struct mark *mark)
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
	struct capture_thread *thread = thread_of(collector, mark->thread);
	if (thread)
		follow_context(thread, mark);
	for (uint32_t at = frames_of(mark->node); at; at = collector->frames.items[at].next) {
		const struct capture_frame *frame = &collector->frames.items[at];
		struct collected_call *capture = &collector->calls.items[frame->capture];
		if (mark->kind == MARK_ARGUMENT && frame->root) {
			capture->has_argument = true;
			capture->argument = mark->value;
		} else if (mark->kind != MARK_ARGUMENT && capture->pick.slow &&
			   capture->mark_count++ < CAPTURED_MARK_LIMIT) {
			marks_push(&capture->marks, mark);
		}
	}
}

/* Half of the budget is shared evenly, and half by duration. */
static void plant_trees(struct collector *collector)
{
	double count = 0, time = 1;
	vec_each (capture, &collector->calls) {
		count += capture->pick.slow;
		time += capture->pick.slow ? (double)capture->pick.duration : 0;
	}
	vec_each (capture, &collector->calls) {
		if (!capture->pick.slow)
			continue;
		double share = (1 / count + (double)capture->pick.duration / time) / 2;
		capture->node_limit = (size_t)(share * (int)NODE_BUDGET);
		tree_init(&capture->tree, UINT32_MAX);
	}
}

void collector_init(struct collector *collector, const struct selector *selector,
		    const pick_vec *picks, const uint32_t *first_thread)
{
	*collector = (struct collector){ .sink = { begin_call, note_start, end_call, take_mark },
					 .selector = selector,
					 .first_thread = first_thread };
	vec_extend(&collector->frames, 1);
	vec_each (pick, picks) {
		vec_extend(&collector->threads, (size_t)pick->thread + 1);
		struct capture_thread *thread = &collector->threads.items[pick->thread];
		if (!thread->wanted) {
			thread->wanted = pick->ordinal;
			thread->next = collector->calls.count;
		}
		vec_push(&collector->calls, (struct collected_call){ .pick = *pick });
	}
	plant_trees(collector);
}

void collector_free(struct collector *collector)
{
	vec_each (capture, &collector->calls) {
		vec_free(&capture->usages);
		map_free(&capture->usage_of);
		tree_free(&capture->tree);
		marks_release(&capture->context);
		marks_release(&capture->marks);
	}
	vec_each (thread, &collector->threads) {
		marks_release(&thread->spans);
		marks_release(&thread->recent);
	}
	vec_free(&collector->calls);
	vec_free(&collector->threads);
	vec_free(&collector->frames);
}
