/* waits_explain of waits.h: the pass that finds what the other threads were in during a wait. */
#include "analysis/slow/waits.h"

enum { STACK_LIMIT = 256 };
/* How long before a thread runs again its waker may have finished something, and how long after:
 * the call that wakes it returns a little later. */
enum { BEFORE_WAKING_NS = 1000000, AFTER_WAKING_NS = 100000 };
/* A finished call is of interest if it ran for this part of the wait. */
enum { FINISHED_DIVISOR = 10 };

/* A moment to look out for in the pass: the middle of a wait that has a holder, which any call that
 * covers most of the wait must contain, or else its end. */
struct moment {
	uint64_t time;
	uint32_t stream; /* of the holder, or else of the waiter */
	uint32_t stack;  /* on which the holder's calls are */
	struct call_wait *sum;
};

typedef VEC(struct moment) moment_vec;

struct bystanders {
	struct sink sink;
	struct reader reader;
	moment_vec middles, ends; /* by time */
	uint64_t shortest;        /* that a call of interest can be */
};

static struct moment *first_from(const moment_vec *moments, uint64_t time)
{
	size_t low = 0;
	for (size_t high = moments->count; low < high;) {
		size_t middle = (low + high) / 2;
		if (moments->items[middle].time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low < moments->count ? &moments->items[low] : NULL;
}

static uint64_t overlap_of(uint64_t end, uint64_t duration, struct time_window window)
{
	uint64_t from = MAX(end - duration, window.from), to = MIN(end, window.to);
	return to - MIN(from, to);
}

static const struct trace_thread *thread_of(const struct bystanders *b, const struct call *call)
{
	return &b->reader.traces.items[0].trace->threads.items[call->thread];
}

static void note_holder(struct bystanders *b, struct moment *moment, const struct call *call)
{
	string_vec *stack = &moment->sum->holder_stack;
	struct time_window wait = moment->sum->longest;
	if (thread_of(b, call)->stream != moment->stream || stack->count == STACK_LIMIT ||
	    (stack->count && call->stack != moment->stack) ||
	    overlap_of(call->end, call->duration, wait) <= window_length(wait) / 2)
		return;
	moment->stack = call->stack;
	vec_push(stack, xstrdup(catalog_name(&b->reader.catalog, call->function)));
}

/* Each thread has one place, for its longest call that was over in time. */
static void note_finished(struct bystanders *b, const struct moment *moment,
			  const struct call *call)
{
	struct call_wait *sum = moment->sum;
	const struct trace_thread *thread = thread_of(b, call);
	uint64_t overlap = overlap_of(call->end, call->duration, sum->longest);
	if (thread->stream == moment->stream ||
	    overlap < window_length(sum->longest) / FINISHED_DIVISOR)
		return;
	struct finished_call *place = NULL;
	vec_each (other, &sum->finished)
		if (other->stream == thread->stream)
			place = other;
	if (place && call->end > moment->time)
		return;
	if (!place && sum->finished.count < FINISHED_LIMIT) {
		vec_push(&sum->finished, (struct finished_call){ 0 });
		place = vec_last(&sum->finished);
	}
	for (size_t i = 0; !place && i < FINISHED_LIMIT; i++)
		if (sum->finished.items[i].duration < overlap)
			place = &sum->finished.items[i];
	if (!place || place->duration > overlap)
		return;
	free(place->thread_name);
	free(place->function);
	*place = (struct finished_call){
		thread->stream, thread->tid,
		NULL,           xstrdup(catalog_name(&b->reader.catalog, call->function)),
		overlap,        call->end
	};
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct bystanders *b = (struct bystanders *)sink;
	if (likely(call->duration < b->shortest))
		return;
	for (struct moment *moment = first_from(&b->middles, call->end - call->duration);
	     moment && moment <= vec_last(&b->middles) && moment->time <= call->end; moment++)
		note_holder(b, moment, call);
	if (call->flags & (CALL_CUT | CALL_END_UNSEEN))
		return;
	for (const struct moment *moment =
		     first_from(&b->ends, call->end - MIN(call->end, AFTER_WAKING_NS));
	     moment && moment <= vec_last(&b->ends) && moment->time <= call->end + BEFORE_WAKING_NS;
	     moment++)
		note_finished(b, moment, call);
}

static void find_holders_state(const struct trace *trace, struct call_wait *sum)
{
	struct activity_cursor cursor;
	uint64_t longest = 0;
	activity_open(trace, sum->wait->holder, sum->longest.from, &cursor);
	for (; cursor.stretch.start < sum->longest.to; activity_next(&cursor)) {
		struct stretch part = cursor.stretch;
		part.start = MAX(part.start, sum->longest.from);
		part.end = MIN(part.end, sum->longest.to);
		state_times_add(&sum->holder_times, &part);
		if (part.state == STATE_BLOCKED && part.end - part.start > longest) {
			longest = part.end - part.start;
			free(sum->holder_wait);
			sum->holder_wait = wait_copy(part.wait);
		}
	}
	activity_close(&cursor);
	sum->holder_times = state_times_of(sum->holder_times, window_length(sum->longest));
}

static void add_moment(struct bystanders *b, const struct trace *trace, uint32_t waiter,
		       struct call_wait *sum)
{
	struct time_window wait = sum->longest;
	struct read_filter *filter = &b->reader.options.filter;
	if (sum->wait && sum->wait->holder != NO_HOLDER) {
		find_holders_state(trace, sum);
		vec_push(&b->middles,
			 ((struct moment){ wait.from + window_length(wait) / 2,
					   trace->threads.items[sum->wait->holder].stream,
					   .sum = sum }));
	} else if (sum->wait && !sum->in_tracer && !wait_ends_by_itself(sum->wait) &&
		   trace->threads.count > 1) {
		vec_push(&b->ends, ((struct moment){ wait.to, trace->threads.items[waiter].stream,
						     .sum = sum }));
	} else {
		return;
	}
	b->shortest = MIN(b->shortest, window_length(wait) / FINISHED_DIVISOR);
	filter->from = MIN(filter->from, wait.from);
	filter->to = MAX(filter->to, wait.to + AFTER_WAKING_NS);
}

static int compare_moments(const void *left, const void *right)
{
	return COMPARE(((const struct moment *)left)->time, ((const struct moment *)right)->time);
}

static int compare_finished(const void *left, const void *right)
{
	const struct finished_call *a = left, *b = right;
	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
					  : COMPARE(a->tid, b->tid);
}

/* The calls came innermost first. The pass saw too little of the trace to know threads' names. */
static void put_in_order(const struct bystanders *b, const struct trace *trace)
{
	vec_each (moment, &b->middles) {
		string_vec *stack = &moment->sum->holder_stack;
		for (size_t i = 0; i < stack->count / 2; i++) {
			char *inner = stack->items[i];
			stack->items[i] = stack->items[stack->count - 1 - i];
			stack->items[stack->count - 1 - i] = inner;
		}
	}
	vec_each (moment, &b->ends) {
		vec_sort(&moment->sum->finished, compare_finished);
		vec_each (call, &moment->sum->finished) {
			uint64_t number = map_get(&trace->activity->threads, call->stream);
			call->thread_name =
				xstrdup(number ? trace->threads.items[number - 1].name : "");
		}
	}
}

/* It has a reader of its own, since the user's filter may leave the other threads out. */
static bool explain_in(const call_wait_refs *waits, const struct reader *reader,
		       const struct reader_trace *source, struct error *err)
{
	struct bystanders b = { .sink.end = end_call,
				.reader.options = { .paths = &source->trace->path,
						    .path_count = 1,
						    .filter.from = UINT64_MAX,
						    .progress = reader->options.progress },
				.shortest = UINT64_MAX };
	vec_each (binary, &reader->options.binaries)
		vec_push(&b.reader.options.binaries, *binary);
	vec_each (sum, waits)
		if (reader_thread(reader, (*sum)->thread).trace == source->trace)
			add_moment(&b, source->trace, (*sum)->thread - source->first_thread, *sum);
	vec_sort(&b.middles, compare_moments);
	vec_sort(&b.ends, compare_moments);
	bool read = !(b.middles.count + b.ends.count) || reader_read(&b.reader, &b.sink, err);
	put_in_order(&b, source->trace);
	vec_free(&b.middles);
	vec_free(&b.ends);
	reader_free(&b.reader);
	return read;
}

bool waits_explain(const call_wait_refs *waits, const struct reader *reader, struct error *err)
{
	vec_each (source, &reader->traces)
		if (!explain_in(waits, reader, source, err))
			return false;
	return true;
}
