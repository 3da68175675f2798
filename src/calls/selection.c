/* How long a call is shows only at its end. So it is held, with its marks, until it or something
 * inside it has proved long enough. */
#include "calls/selection.h"

enum selection_verdict {
	VERDICT_OUTSIDE, /* of the selected threads and functions */
	VERDICT_FOLDED,  /* into its caller: it is too deep, or hidden */
	VERDICT_HELD,
	VERDICT_PASSED,
};

struct held_call {
	uint32_t parent; /* in an unused entry, the next unused one */
	uint32_t shown;  /* itself, or the nearest caller that is not folded */
	uint32_t function, thread, stack;
	uint32_t node; /* the inner sink's */
	uint32_t depth;
	enum selection_verdict verdict;
	bool lifted; /* out of calls that are folded: `parent` is the nearest that is not */
	uint64_t start;
	uint64_t hidden; /* the time of callees that were left out */
	VEC(struct mark) marks;
	VEC(struct spent_time) spent; /* each owns its `wait` */
};

struct thread_spans {
	uint64_t wanted; /* a bit for each open span, the innermost lowest */
	uint32_t holder; /* the call that last held back a mark */
};

static uint64_t open_key(const struct held_call *call)
{
	return map_pair(call->stack ? ~call->stack : call->thread, call->function);
}

static void pass_mark(struct selection *s, struct mark mark, const struct held_call *call)
{
	mark.node = call->node;
	mark.function = call->function;
	s->inner->mark(s->inner, &mark);
}

static void pass_spent(struct selection *s, struct spent_time spent, const struct held_call *call)
{
	spent.node = call->node;
	spent.function = call->function;
	s->inner->spent(s->inner, &spent);
}

static void forget_spent(struct held_call *call)
{
	vec_each (spent, &call->spent)
		free((void *)spent->stretch.wait);
	call->spent.count = 0;
}

static void pass_on(struct selection *s, struct held_call *call)
{
	struct sink *inner = s->inner;
	if (inner->begin)
		call->node = inner->begin(inner, call->thread, s->calls.items[call->parent].node,
					  call->function);
	if (inner->begin && inner->started)
		inner->started(inner, call->thread, call->stack, call->node, call->start);
	call->verdict = VERDICT_PASSED;
	if (s->wants_function)
		map_put(&s->open, open_key(call), map_get(&s->open, open_key(call)) + 1);
	vec_each (mark, &call->marks) {
		pass_mark(s, *mark, call);
		free((void *)mark->bytes);
	}
	call->marks.count = 0;
	vec_each (spent, &call->spent)
		pass_spent(s, *spent, call);
	forget_spent(call);
}

static void pass_on_with_callers(struct selection *s, uint32_t number)
{
	for (; s->calls.items[number].verdict == VERDICT_HELD;
	     number = s->calls.items[number].parent)
		vec_push(&s->path, number);
	while (s->path.count)
		pass_on(s, &s->calls.items[s->path.items[--s->path.count]]);
}

static bool is_too_deep(const struct selection *s, const struct held_call *call)
{
	return s->max_depth && call->depth > s->max_depth &&
	       !(s->catalog && s->catalog->functions.items[call->function].trigger_ns);
}

static enum selection_verdict verdict_on(struct selection *s, const struct held_call *caller,
					 const struct held_call *call)
{
	if (is_too_deep(s, call) || (s->hides_function && s->hides_function(s, call->function)))
		return caller->verdict == VERDICT_OUTSIDE ? VERDICT_OUTSIDE : VERDICT_FOLDED;
	if (caller->verdict != VERDICT_OUTSIDE &&
	    (!s->wants_thread || caller->thread == call->thread))
		return VERDICT_HELD;
	if (s->wants_thread && !s->wants_thread(s, call->thread))
		return VERDICT_OUTSIDE;
	return caller->verdict != VERDICT_OUTSIDE || !s->wants_function ||
			       s->wants_function(s, call->function)
		       ? VERDICT_HELD
		       : VERDICT_OUTSIDE;
}

static uint32_t begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct selection *s = (struct selection *)sink;
	uint32_t number = s->first_free;
	if (!number) {
		number = (uint32_t)s->calls.count;
		vec_push(&s->calls, (struct held_call){ 0 });
	}
	struct held_call *call = &s->calls.items[number];
	const struct held_call *caller = &s->calls.items[parent];
	s->first_free = call->parent;
	*call = (struct held_call){ .parent = parent,
				    .function = function,
				    .thread = thread,
				    .depth = caller->depth + 1,
				    .marks = call->marks,
				    .spent = call->spent };
	call->verdict = verdict_on(s, caller, call);
	call->shown = call->verdict == VERDICT_FOLDED ? caller->shown : number;
	call->lifted = caller->verdict == VERDICT_FOLDED && call->verdict == VERDICT_HELD;
	if (call->lifted)
		call->parent = caller->shown;
	return number;
}

static void started(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		    uint64_t time)
{
	struct selection *s = (struct selection *)sink;
	struct held_call *call = &s->calls.items[node];
	(void)thread;
	call->stack = stack;
	call->start = time;
	if (call->verdict == VERDICT_HELD && !s->min_duration)
		pass_on(s, call);
}

/* `mark` owns its bytes. */
static void place_mark(struct selection *s, struct mark mark, uint32_t number)
{
	struct held_call *call = &s->calls.items[number];
	/* A thread's spans must stay in order when it changes stacks. */
	bool may_overtake =
		mark.stack && (mark.kind == MARK_SPAN_BEGIN || mark.kind == MARK_SPAN_END);
	if (may_overtake) {
		pass_on_with_callers(s, s->spans.items[mark.thread].holder);
	} else if (call->verdict == VERDICT_HELD && mark.time - call->start < s->min_duration) {
		vec_push(&call->marks, mark);
		if (!mark.stack)
			s->spans.items[mark.thread].holder = number;
		return;
	}
	pass_on_with_callers(s, number);
	pass_mark(s, mark, call->verdict == VERDICT_PASSED ? call : s->calls.items);
	free((void *)mark.bytes);
}

static bool wants_mark(struct selection *s, const struct mark *mark)
{
	enum selection_verdict verdict = s->calls.items[mark->node].verdict;
	bool wanted = mark->node ? verdict != VERDICT_OUTSIDE
				 : !s->wants_function &&
					   (!s->wants_thread || s->wants_thread(s, mark->thread));
	vec_extend(&s->spans, (size_t)mark->thread + 1);
	uint64_t *spans = &s->spans.items[mark->thread].wanted;
	if (mark->kind == MARK_SPAN_BEGIN) {
		*spans = *spans << 1 | wanted;
	} else if (mark->kind == MARK_SPAN_END) {
		wanted = *spans & 1;
		*spans >>= 1;
	}
	return wanted && (!mark_is_of_call(mark) || verdict != VERDICT_FOLDED);
}

static void take_mark(struct sink *sink, const struct mark *mark)
{
	struct selection *s = (struct selection *)sink;
	if (!wants_mark(s, mark))
		return;
	struct mark copy = *mark;
	copy.bytes =
		xmemdup(mark->size ? mark->bytes : (const uint8_t *)"", mark->size, mark->size);
	place_mark(s, copy, s->calls.items[mark->node].shown);
}

static void place_spent(struct selection *s, const struct spent_time *spent, uint32_t number)
{
	struct held_call *call = &s->calls.items[number];
	if (call->verdict == VERDICT_PASSED) {
		pass_spent(s, *spent, call);
	} else if (call->verdict == VERDICT_HELD) {
		vec_push(&call->spent, *spent);
		vec_last(&call->spent)->stretch.wait = wait_copy(spent->stretch.wait);
		if (!call->stack && spent->stretch.end >= call->start + s->min_duration)
			pass_on_with_callers(s, number);
	}
}

static void take_spent(struct sink *sink, const struct spent_time *spent)
{
	struct selection *s = (struct selection *)sink;
	place_spent(s, spent, s->calls.items[spent->node].shown);
}

static void pass_end(struct selection *s, const struct held_call *held, struct call call)
{
	call.node = held->node;
	call.self += held->hidden;
	if (s->wants_function) {
		uint64_t open = map_take(&s->open, open_key(held)) - 1;
		if (open)
			map_put(&s->open, open_key(held), open);
		call.flags = (call.flags & ~(uint32_t)CALL_OUTERMOST) | (open ? 0 : CALL_OUTERMOST);
	}
	s->inner->end(s->inner, &call);
}

static void leave_out(struct selection *s, struct held_call *held, const struct call *call)
{
	s->calls.items[held->parent].hidden += call->duration;
	vec_each (mark, &held->marks) {
		if (mark_is_of_call(mark))
			free((void *)mark->bytes);
		else
			place_mark(s, *mark, held->parent);
	}
	held->marks.count = 0;
	vec_each (spent, &held->spent)
		place_spent(s, spent, held->parent);
	forget_spent(held);
}

static void end(struct sink *sink, const struct call *call)
{
	struct selection *s = (struct selection *)sink;
	struct held_call *held = &s->calls.items[call->node];
	if (held->verdict == VERDICT_HELD && call->duration >= s->min_duration)
		pass_on_with_callers(s, call->node);
	if (held->verdict == VERDICT_PASSED)
		pass_end(s, held, *call);
	else
		leave_out(s, held, call);
	if (held->lifted) /* its time will come again in that of the calls around it */
		s->calls.items[held->parent].hidden -= call->duration;
	held->verdict = VERDICT_OUTSIDE;
	held->parent = s->first_free;
	s->first_free = call->node;
}

struct sink *selection_init(struct selection *s)
{
	if (!s->min_duration && !s->max_depth && !s->wants_thread && !s->wants_function &&
	    !s->hides_function)
		return s->inner;
	s->sink = (struct sink){ begin,
				 started,
				 end,
				 s->inner->mark ? take_mark : NULL,
				 s->inner->wants_values,
				 s->inner->marks_values,
				 .spent = s->inner->spent ? take_spent : NULL };
	vec_push(&s->calls, (struct held_call){ .function = UINT32_MAX });
	return &s->sink;
}

void selection_free(struct selection *s)
{
	vec_each (call, &s->calls) {
		vec_each (mark, &call->marks)
			free((void *)mark->bytes);
		vec_free(&call->marks);
		forget_spent(call);
		vec_free(&call->spent);
	}
	vec_free(&s->calls);
	vec_free(&s->path);
	vec_free(&s->spans);
	map_free(&s->open);
}
