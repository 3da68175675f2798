#include "export/timeline.h"

#include "analysis/spent.h"
#include "base/escape.h"

/* Above any id that Linux gives out. */
enum { FIRST_SUBSTITUTE_ID = 10000000 };
/* A track that held more open calls than this frees its array once it is empty. */
enum { SLICES_KEPT = 256 };

#define NO_KEY UINT64_MAX

/* Returns `id`, or a substitute if it is taken. Viewers also take 0 for the idle task, and read ids
 * as signed. */
static uint32_t claim_id(struct timeline *timeline, struct map *taken, uint32_t id)
{
	while (!id || id > INT32_MAX || map_get(taken, id))
		id = FIRST_SUBSTITUTE_ID + ++timeline->substitute_ids;
	map_put(taken, id, 1);
	return id;
}

static struct track *track_create(struct timeline *timeline, enum track_kind kind,
				  const struct track *like)
{
	struct track *track = xmalloc(sizeof *track);
	*track = (struct track){ .kind = kind,
				 .number = (uint32_t)timeline->tracks.count,
				 .trace = like->trace,
				 .thread = like->thread,
				 .process = like->process,
				 .pid = like->pid,
				 .time = timeline->origin };
	track->root = track->innermost = track;
	vec_push(&timeline->tracks, track);
	return track;
}

static struct track *track_publish(struct timeline *timeline, struct track *track, uint32_t tid)
{
	track->tid = claim_id(timeline, &timeline->tids, tid);
	if (timeline->format->add_track)
		timeline->format->add_track(timeline, track);
	return track;
}

static void check_times(struct timeline *timeline, const struct trace *trace)
{
	struct error *failure = &timeline->out->failure;
	if (failure->kind)
		return;
	if (trace->sums_only)
		error_set(failure, ERROR_CORRUPT,
			  "%s is a profile, which holds sums and no single calls; folded and pprof "
			  "can export it",
			  trace->path);
	else if (timeline->options.wall_clock && !trace->wall_ns)
		error_set(failure, ERROR_CORRUPT,
			  "%s does not say when it was recorded, which --clock wall needs",
			  trace->path);
}

static struct track *add_thread(struct timeline *timeline, uint32_t thread)
{
	const struct trace *trace = vec_last(&timeline->reader->traces)->trace;
	check_times(timeline, trace);
	timeline->origin = timeline->options.wall_clock ? trace->wall_ns : 0;
	struct track first = { .trace = trace, .thread = thread };
	uint32_t pid = track_process(&first)->pid, tid = track_thread(&first)->tid;
	uint64_t key = map_pair(timeline->reader->thread_count, track_thread(&first)->process);
	const struct track *sibling = map_get_pointer(&timeline->by_process, key);
	struct track *track = track_create(timeline, TRACK_THREAD, sibling ? sibling : &first);
	track->thread = thread;
	if (!sibling) {
		track->first_of_process = true;
		track->process = (uint32_t)timeline->by_process.count;
		track->pid = claim_id(timeline, &timeline->pids, pid);
		map_put(&timeline->by_process, key, (uintptr_t)track);
	}
	map_put(&timeline->by_thread, timeline->reader->thread_count + thread, (uintptr_t)track);
	return track_publish(timeline, track, tid == pid ? track->pid : tid);
}

static struct track *find_coroutine(struct timeline *timeline, uint32_t stack)
{
	uint64_t key = map_pair(timeline->reader->thread_count, stack);
	struct track *track = map_get_pointer(&timeline->by_stack, key);
	if (track)
		return track;
	track = track_create(timeline, TRACK_COROUTINE, timeline->thread);
	track->stack = stack;
	map_put(&timeline->by_stack, key, (uintptr_t)track);
	return track_publish(timeline, track, 0);
}

static void switch_track(struct timeline *timeline, uint32_t thread, uint32_t stack)
{
	uint32_t number = timeline->reader->thread_count + thread;
	timeline->thread = map_get_pointer(&timeline->by_thread, number);
	if (!timeline->thread)
		timeline->thread = add_thread(timeline, thread);
	timeline->recent = (stack ? find_coroutine(timeline, stack) : timeline->thread)->innermost;
	timeline->recent_key = map_pair(number, stack);
}

static ALWAYS_INLINE struct track *find_track(struct timeline *timeline, uint32_t thread,
					      uint32_t stack)
{
	if (unlikely(timeline->recent_key !=
		     map_pair(timeline->reader->thread_count + thread, stack)))
		switch_track(timeline, thread, stack);
	return timeline->recent;
}

/* The clocks of two threads that share a coroutine can differ a little. */
static ALWAYS_INLINE void advance(const struct timeline *timeline, struct track *track,
				  uint64_t time)
{
	track->time = MAX(track->time, timeline->origin + time);
}

static void add_functions(struct timeline *timeline)
{
	const struct catalog *catalog = &timeline->reader->catalog;
	reader_complete_locations(timeline->reader);
	for (; timeline->functions < catalog->functions.count; timeline->functions++)
		if (timeline->format->add_function)
			timeline->format->add_function(
				timeline, &catalog->functions.items[timeline->functions]);
}

static struct track *go_deeper(struct timeline *timeline, struct track *track)
{
	if (!track->inner) {
		struct track *inner = track->inner = track_create(timeline, TRACK_DEEPER, track);
		inner->depth = track->depth + timeline->format->levels;
		inner->outer = track;
		inner->root = track->root;
		track_publish(timeline, inner, 0);
	}
	return timeline->recent = track->root->innermost = track->inner;
}

static void leave_empty_track(struct timeline *timeline, struct track *track)
{
	if (track->outer)
		timeline->recent = track->root->innermost = track->outer;
	if (track->open.capacity > SLICES_KEPT)
		vec_free(&track->open);
}

static ALWAYS_INLINE bool is_shown(const struct timeline *timeline, const struct track *track)
{
	return likely(track->depth + track->open.count <= timeline->options.max_depth);
}

static uint32_t number_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	(void)sink, (void)thread, (void)parent;
	return function + 1;
}

static void open_call(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		      uint64_t time)
{
	struct timeline *timeline = (struct timeline *)sink;
	struct track *track = find_track(timeline, thread, stack);
	uint32_t function = node - 1;
	if (unlikely(function >= timeline->functions))
		add_functions(timeline);
	if (unlikely(track->open.count == timeline->format->levels) &&
	    track->depth + track->open.count < timeline->options.max_depth)
		track = go_deeper(timeline, track);
	advance(timeline, track, time);
	vec_push(&track->open, (struct open_slice){ .id = ++timeline->calls,
						    .start = track->time,
						    .function = function });
	if (timeline->format->open && is_shown(timeline, track))
		timeline->format->open(timeline, track, function);
}

static void close_call(struct sink *sink, const struct call *call)
{
	struct timeline *timeline = (struct timeline *)sink;
	struct track *track = find_track(timeline, call->thread, call->stack);
	if (unlikely(timeline->out->failure.kind)) {
		vec_last(&timeline->reader->traces)->replay.stopped = true;
		return;
	}
	advance(timeline, track, call->end);
	if (is_shown(timeline, track))
		timeline->format->close(timeline, track, call);

	if (unlikely(!--track->open.count))
		leave_empty_track(timeline, track);
}

static bool take_argument(struct track *track, const struct mark *mark)
{
	struct open_slice *slice = track->open.count ? vec_last(&track->open) : NULL;
	if (!slice || slice->function != mark->function || slice->has_argument)
		return false;
	slice->argument = mark->value;
	slice->has_argument = true;
	return true;
}

static struct track *find_side_track(struct timeline *timeline, const struct mark *mark)
{
	struct track *thread = timeline->thread;
	bool is_span = mark->kind == MARK_SPAN_BEGIN || mark->kind == MARK_SPAN_END;
	struct track **side = is_span ? &thread->spans : &thread->marks;
	if (!*side) {
		*side = track_create(timeline, is_span ? TRACK_SPANS : TRACK_MARKS, thread);
		track_publish(timeline, *side, 0);
	}
	return *side;
}

static void add_mark(struct sink *sink, const struct mark *mark)
{
	struct timeline *timeline = (struct timeline *)sink;
	struct track *track = find_track(timeline, mark->thread, mark->stack);
	if (mark->kind == MARK_ARGUMENT && take_argument(track, mark))
		return;
	track = find_side_track(timeline, mark);
	advance(timeline, track, mark->time);
	char *text = escape_bytes(mark->size ? mark->bytes : (const uint8_t *)"", mark->size, "");
	if (mark->kind == MARK_CUSTOM || mark->kind == MARK_TYPED)
		timeline->format->mark(timeline, track, mark,
				       mark->kind == MARK_CUSTOM ? "custom event" : "typed event",
				       text);
	else
		timeline->format->mark(timeline, track, mark,
				       mark->kind == MARK_ARGUMENT ? "argument" : text, NULL);
	free(text);
}

struct timeline *timeline_create(const struct timeline_format *format, struct reader *reader,
				 struct timeline_options options, struct output *out)
{
	struct timeline *timeline = xcalloc(1, format->size);
	*timeline = (struct timeline){
		.sink = { .begin = number_call,
			  .started = open_call,
			  .end = close_call,
			  .mark = add_mark,
			  .wants_values = true },
		.format = format,
		.reader = reader,
		.out = out,
		.options = options,
		.recent_key = NO_KEY,
	};
	if (format->start)
		format->start(timeline);
	return timeline;
}

/* Puts the warnings in the file, so that whoever receives it learns that events are missing. */
static void add_warnings(struct timeline *timeline, const string_vec *warnings)
{
	if (!warnings->count || !timeline->tracks.count)
		return;
	timeline->thread = timeline->tracks.items[0];
	struct track *track = track_create(timeline, TRACK_WARNINGS, timeline->thread);
	track->time = timeline->thread->time;
	track_publish(timeline, track, 0);
	vec_each (warning, warnings) {
		char *text = escape_plain(*warning, "");
		timeline->format->mark(timeline, track, &(struct mark){ .kind = MARK_CUSTOM }, text,
				       NULL);
		free(text);
	}
}

static void mark_state(struct timeline *timeline, struct track *track, uint64_t time,
		       const struct stretch *begins)
{
	static const char *const names[] = { "running", "blocked", "preempted" };
	char *what = begins && begins->wait ? wait_describe(begins->wait) : NULL;
	char *whole = begins ? concat(names[begins->state], what ? " " : NULL, what, NULL) : NULL;
	char *name = whole ? escape_plain(whole, "") : NULL;
	advance(timeline, track, time);
	timeline->format->mark(timeline, track,
			       &(struct mark){ .kind = begins ? MARK_SPAN_BEGIN : MARK_SPAN_END },
			       name, NULL);
	free(name);
	free(whole);
	free(what);
}

static void add_states(struct timeline *timeline, struct track *thread)
{
	timeline->origin = timeline->options.wall_clock ? thread->trace->wall_ns : 0;
	timeline->thread = thread;
	uint64_t from = MAX(track_thread(thread)->start, timeline->reader->options.filter.from);
	uint64_t to = thread->time - timeline->origin;
	struct track *track = track_create(timeline, TRACK_STATES, thread);
	track->owner = thread;
	track_publish(timeline, track, 0);
	struct activity_cursor cursor;
	enum run_state open = STATE_UNKNOWN;
	for (activity_open(thread->trace, thread->thread, from, &cursor);
	     MAX(cursor.stretch.start, from) < to; activity_next(&cursor)) {
		const struct stretch *stretch = &cursor.stretch;
		if (open == STATE_RUNNING && stretch->state == STATE_RUNNING)
			continue;
		if (open != STATE_UNKNOWN)
			mark_state(timeline, track, stretch->start, NULL);
		open = stretch->state;
		if (open != STATE_UNKNOWN)
			mark_state(timeline, track, MAX(stretch->start, from), stretch);
	}
	if (open != STATE_UNKNOWN)
		mark_state(timeline, track, to, NULL);
	activity_close(&cursor);
}

/* Compensation moves the calls, and the states would no longer line up with them. */
static void add_all_states(struct timeline *timeline)
{
	if (!timeline->format->shows_states || timeline->reader->options.filter.compensate)
		return;
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		struct track *track = timeline->tracks.items[i];
		if (track->kind == TRACK_THREAD && track->trace->activity)
			add_states(timeline, track);
	}
}

void timeline_finish(struct timeline *timeline)
{
	if (timeline->out->failure.kind)
		return;
	add_warnings(timeline, &timeline->reader->warnings);
	add_all_states(timeline);
	if (timeline->format->finish)
		timeline->format->finish(timeline);
}

void timeline_destroy(struct timeline *timeline)
{
	timeline->format->destroy(timeline);
	vec_each (track, &timeline->tracks) {
		vec_free(&(*track)->open);
		free(*track);
	}
	vec_free(&timeline->tracks);
	map_free(&timeline->by_thread);
	map_free(&timeline->by_stack);
	map_free(&timeline->by_process);
	map_free(&timeline->pids);
	map_free(&timeline->tids);
	value_list_free(&timeline->values);
	free(timeline);
}

char *track_name(const struct track *track)
{
	const struct trace_thread *thread = track_thread(track);
	const char *name = *thread->name ? thread->name : "thread";
	if (track->kind == TRACK_WARNINGS)
		return xstrdup("warnings");
	if (track->kind == TRACK_DEEPER && track->root->stack)
		return xasprintf("coroutine %u from depth %u", track->root->stack,
				 track->depth + 1);
	if (track->kind == TRACK_DEEPER)
		return xasprintf("%s %u from depth %u", name, thread->tid, track->depth + 1);
	if (track->kind == TRACK_STATES)
		return xasprintf("state of %s %u", name, thread->tid);
	if (track->kind == TRACK_COROUTINE)
		return xasprintf("coroutine %u", track->stack);
	if (track->kind != TRACK_THREAD)
		return xasprintf("%s of %s %u", track->kind == TRACK_SPANS ? "spans" : "marks",
				 name, thread->tid);
	return track->tid == thread->tid ? xstrdup(name)
					 : xasprintf("%s (tid %u)", name, thread->tid);
}

char *track_process_name(const struct timeline *timeline, const struct track *track)
{
	const struct trace_process *process = track_process(track);
	bool several = timeline->reader->options.path_count > 1;
	char pid[32] = "";
	if (track->pid != process->pid)
		snprintf(pid, sizeof pid, " (pid %u)", process->pid);
	return concat(several ? track->trace->path : "", several ? ": " : "",
		      process->command ? process->command : "process", pid, NULL);
}
