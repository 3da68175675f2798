#include "analysis/listing/outline.h"

#include <xxhash.h>

enum { QUEUE_LENGTH = 1 << 15 };

/* NULL if it has been passed on. */
static struct outline_line *line_at(const struct outline *o, uint64_t number)
{
	return number >= o->head ? &o->queue[number % QUEUE_LENGTH] : NULL;
}

static void remove_line(struct outline_line *line)
{
	free(line->text);
	line->text = NULL;
	line->kind = LINE_REMOVED;
}

static void pass_on_first(struct outline *o)
{
	struct outline_line *line = line_at(o, o->head);
	if (line->kind != LINE_REMOVED)
		o->take(o, line);
	remove_line(line);
	o->head++;
}

static struct outline_line *add_line(struct outline *o, struct outline_call *owner,
				     struct outline_line line)
{
	if (o->tail - o->head == QUEUE_LENGTH)
		pass_on_first(o);
	struct outline_line *place = line_at(o, o->tail);
	line.values = place->values; /* for its memory */
	line.values.layout = NULL;
	line.previous = owner->last_line;
	owner->last_line = o->tail++;
	*place = line;
	return place;
}

static struct outline_call *call_at(struct outline *o, uint32_t node, uint32_t thread)
{
	if (node)
		return &o->calls.items[node];
	vec_extend(&o->threads, (size_t)thread + 1);
	return &o->threads.items[thread];
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 32) + 1;
}

/* An entry's depth is that of what it holds. */
static bool is_shown(const struct outline *o, const struct outline_call *call)
{
	return call->depth <= o->max_depth;
}

static uint32_t begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct outline *o = (struct outline *)sink;
	uint32_t node = o->first_unused, depth = call_at(o, parent, thread)->depth + 1;
	if (!node) {
		node = (uint32_t)o->calls.count;
		vec_extend(&o->calls, (size_t)node + 1);
	}
	o->first_unused = o->calls.items[node].parent;
	o->calls.items[node] = (struct outline_call){
		.parent = parent, .function = function, .depth = depth, .hash = mix(0, function)
	};
	return node;
}

static void started(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		    uint64_t time)
{
	struct outline *o = (struct outline *)sink;
	struct outline_call *call = &o->calls.items[node];
	(void)stack;
	if (!is_shown(o, call))
		return;
	call->last_line = call_at(o, call->parent, thread)->last_line;
	add_line(o, call,
		 (struct outline_line){ LINE_BEGIN, thread, call->depth - 1, call->function,
					.time = time });
	call->first_line = call->last_line;
}

/* Removes the lines of a call that repeats the one before, and counts it in the caller's fold. */
static void fold(struct outline *o, struct outline_call *caller, const struct outline_call *call,
		 uint64_t duration)
{
	struct outline_line *sum = line_at(o, caller->fold_line);
	for (uint64_t at = call->last_line; at != call->first_line; at = line_at(o, at)->previous)
		remove_line(line_at(o, at));
	if (sum) {
		remove_line(line_at(o, call->first_line));
	} else {
		sum = line_at(o, caller->last_line = caller->fold_line = call->first_line);
		sum->kind = LINE_FOLD;
		sum->ended = true;
	}
	sum->count++;
	sum->duration += duration;
	while (o->tail > o->head && line_at(o, o->tail - 1)->kind == LINE_REMOVED)
		o->tail--;
}

static void complete(struct outline_line *line, const struct call *call)
{
	line->ended = true;
	line->flags = call->flags;
	line->duration = call_latency(call);
	call_values_copy(&line->values, call->values);
}

static void close_call(struct outline *o, struct outline_call *open, const struct call *call)
{
	struct outline_call *caller = call_at(o, open->parent, call->thread);
	struct outline_line *first = line_at(o, open->first_line);
	uint64_t hash =
		mix(open->hash, call->flags & (CALL_INHERITED | CALL_CUT | CALL_END_UNSEEN));
	for (size_t i = 0; call->values && i < CAPTURE_MOMENTS; i++)
		hash = XXH3_64bits_withSeed(call->values->payloads[i].items,
					    call->values->payloads[i].count, hash);
	caller->hash = mix(caller->hash, hash);
	/* Coroutines' outermost calls share their thread's entry, and need not follow each other.
	 */
	if (caller->run_hash != hash || !first || (!open->parent && call->stack))
		caller->run_length = caller->fold_line = 0;
	caller->run_hash = hash;
	if (++caller->run_length > OUTLINE_RUN_SHOWN && o->folds) {
		fold(o, caller, open, call->duration);
		return;
	}
	if (first)
		complete(first, call);
	if (first && open->last_line == open->first_line)
		first->kind = LINE_LEAF;
	else
		complete(add_line(o, open,
				  (struct outline_line){ LINE_END, call->thread, open->depth - 1,
							 open->function, .time = call->end }),
			 call);
	caller->last_line = open->last_line;
}

static void end(struct sink *sink, const struct call *call)
{
	struct outline *o = (struct outline *)sink;
	struct outline_call *open = &o->calls.items[call->node];
	if (open->first_line)
		close_call(o, open, call);
	open->parent = o->first_unused;
	o->first_unused = call->node;
}

static void take_mark(struct sink *sink, const struct mark *mark)
{
	struct outline *o = (struct outline *)sink;
	struct outline_call *call = call_at(o, mark->node, mark->thread);
	if (mark->kind == MARK_VALUES) {
		struct outline_line *line = line_at(o, call->first_line);
		struct call_values values = { mark->layout,
					      { { (uint8_t *)mark->bytes, mark->size, 0 } } };
		if (line)
			call_values_copy(&line->values, &values);
		return;
	}
	if (mark_is_of_call(mark) && !is_shown(o, call))
		return;
	while (!is_shown(o, call))
		call = call_at(o, call->parent, mark->thread);
	add_line(o, call,
		 (struct outline_line){ LINE_MARK, mark->thread, call->depth, .time = mark->time,
					.text = mark_describe(mark) });
	call->hash = XXH3_64bits_withSeed(mark->bytes, mark->size,
					  mix(mix(call->hash, mark->kind), mark->value));
	call->run_hash = 0;
}

void outline_init(struct outline *o)
{
	o->sink = (struct sink){ .begin = begin,
				 .started = started,
				 .end = end,
				 .mark = take_mark,
				 .wants_values = true,
				 .marks_values = true };
	o->queue = xcalloc(QUEUE_LENGTH, sizeof *o->queue);
	o->head = o->tail = 1;
	vec_extend(&o->calls, 1);
}

void outline_flush(struct outline *o)
{
	while (o->head < o->tail)
		pass_on_first(o);
}

void outline_free(struct outline *o)
{
	for (size_t i = 0; i < QUEUE_LENGTH; i++) {
		free(o->queue[i].text);
		call_values_free(&o->queue[i].values);
	}
	free(o->queue);
	vec_free(&o->calls);
	vec_free(&o->threads);
}
