/* A stable sort of a log's records by time. Sorted parts go to a scratch file and are merged. */
#include "compat/xray/formats/decoder.h"

enum { PART_ITEMS = 1 << 19, READ_ITEMS = 1024 };

/* For an argument, `event.sp` is its value. For an event, `event.function` is the size of its
 * data, which lies at `data_offset`. */
struct item {
	struct event event;
	uint64_t thread : 20, note_type : 4, data_offset : 40;
};

struct part {
	struct item *items, *next, *end; /* in memory */
	uint64_t offset, limit;          /* the rest, in the scratch file */
};

struct sorter {
	struct xray_decoder decoder;
	struct file item_file, data_file;
	byte_vec data; /* what is not in `data_file` yet; later, one event's */
	VEC(struct item) items, spare;
	VEC(struct part) parts;
	VEC(struct part *) heap;
};

static const struct item *run_end(const struct item *item, const struct item *end)
{
	while (item < end && ++item < end && item->event.time >= item[-1].event.time)
		;
	return item;
}

/* Merges neighbouring runs into `to`, and returns how many merges that took. */
static size_t merge_runs(const struct item *from, const struct item *end, struct item *to)
{
	size_t merges = 0;
	for (; from < end; merges++) {
		const struct item *middle = run_end(from, end), *last = run_end(middle, end);
		const struct item *left = from, *right = middle;
		while (left < middle && right < last)
			*to++ = right->event.time < left->event.time ? *right++ : *left++;
		to = mempcpy(to, left, (size_t)(middle - left) * sizeof *to);
		to = mempcpy(to, right, (size_t)(last - right) * sizeof *to);
		from = last;
	}
	return merges;
}

static void sort_items(struct sorter *sorter)
{
	size_t count = sorter->items.count, merges;
	vec_reserve(&sorter->spare, count);
	do {
		__typeof__(sorter->items) unsorted = sorter->items;
		merges = merge_runs(unsorted.items, unsorted.items + count, sorter->spare.items);
		sorter->items = sorter->spare;
		sorter->items.count = count;
		sorter->spare = unsorted;
	} while (merges > 1);
}

static bool save_data(struct sorter *sorter, struct error *err)
{
	size_t size = sorter->data.count;
	sorter->data.count = 0;
	return scratch_append(&sorter->data_file, sorter->data.items, size, err);
}

static bool save_part(struct sorter *sorter, struct error *err)
{
	size_t size = sorter->items.count * sizeof(struct item);
	uint64_t offset = sorter->item_file.size;
	sort_items(sorter);
	vec_push(&sorter->parts, (struct part){ .offset = offset, .limit = offset + size });
	sorter->items.count = 0;
	return scratch_append(&sorter->item_file, sorter->items.items, size, err);
}

static void keep_note(struct sorter *sorter, const struct note *note, struct item *item)
{
	item->note_type = note->type & 15;
	if (note->type == NOTE_ARGUMENT) {
		item->event.sp = load_le64(note->data);
		return;
	}
	struct note data = xray_event_data(note);
	item->event.function = data.size;
	item->data_offset = (sorter->data_file.size + sorter->data.count) & 0xffffffffff;
	bytes_append(&sorter->data, data.data, data.size);
}

static bool keep_batch(struct sorter *sorter, const struct xray_log *log, struct error *err)
{
	if (sorter->items.count + log->count > PART_ITEMS && !save_part(sorter, err))
		return false;
	vec_reserve(&sorter->items, sorter->items.count + log->count);
	for (const struct event *event = log->events; event < log->events + log->count; event++) {
		struct item *item = &sorter->items.items[sorter->items.count++];
		*item = (struct item){ .event = *event, .thread = log->thread & 0xfffff };
		if (event->kind == EVENT_NOTE)
			keep_note(sorter, &log->notes.items[event->function], item);
	}
	return sorter->data.count < WINDOW_SIZE || save_data(sorter, err);
}

static bool refill(struct sorter *sorter, struct part *part, struct error *err)
{
	size_t size = (size_t)MIN(part->limit - part->offset, READ_ITEMS * sizeof(struct item));
	if (!size)
		return false;
	part->next = part->items = part->items ? part->items : xmalloc(size);
	part->end = part->items + size / sizeof(struct item);
	part->offset += size;
	return scratch_read(&sorter->item_file, part->offset - size, size, part->items, err);
}

static bool comes_before(const struct part *a, const struct part *b)
{
	uint64_t left = a->next->event.time, right = b->next->event.time;
	return left < right || (left == right && a < b);
}

static void sift_down(struct sorter *sorter, size_t at)
{
	struct part **heap = sorter->heap.items, *part = heap[at];
	for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
		child += child + 1 < sorter->heap.count &&
			 comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], part))
			break;
		heap[at] = heap[child];
	}
	heap[at] = part;
}

static void serve(struct sorter *sorter, const struct item *item, struct xray_log *log)
{
	if (likely(item->event.kind != EVENT_NOTE)) {
		log->events[log->count++] = item->event;
	} else if (item->note_type == NOTE_ARGUMENT) {
		xray_log_add_argument(log, item->event.time, item->event.sp);
	} else {
		size_t size = item->event.function;
		vec_reserve(&sorter->data, size);
		if (!sorter->data_file.size)
			xray_log_add_event(log, item->event, item->note_type,
					   sorter->data.items + item->data_offset, size);
		else if (scratch_read(&sorter->data_file, item->data_offset, size,
				      sorter->data.items, &log->trace.failure))
			xray_log_add_event(log, item->event, item->note_type, sorter->data.items,
					   size);
	}
}

static bool sorter_fill(struct xray_decoder *decoder, struct xray_log *log)
{
	struct sorter *sorter = (struct sorter *)decoder;
	struct part **heap = sorter->heap.items;
	if (!sorter->heap.count)
		return false;
	log->thread = heap[0]->next->thread;
	while (sorter->heap.count && heap[0]->next->thread == log->thread &&
	       xray_log_has_room(log)) {
		serve(sorter, heap[0]->next++, log);
		if (heap[0]->next == heap[0]->end && !refill(sorter, heap[0], &log->trace.failure))
			heap[0] = heap[--sorter->heap.count];
		sift_down(sorter, 0);
	}
	return true;
}

static void sorter_destroy(struct xray_decoder *decoder)
{
	struct sorter *sorter = (struct sorter *)decoder;
	vec_each (part, &sorter->parts)
		free(part->items);
	vec_free(&sorter->parts);
	vec_free(&sorter->heap);
	vec_free(&sorter->items);
	vec_free(&sorter->spare);
	vec_free(&sorter->data);
	scratch_close(&sorter->item_file);
	scratch_close(&sorter->data_file);
	free(sorter);
}

/* The last part stays in memory, so a small log needs no file. */
static bool start_merging(struct sorter *sorter, struct error *err)
{
	vec_each (part, &sorter->parts)
		if (!refill(sorter, part, err))
			return false;
	if (sorter->items.count) {
		sort_items(sorter);
		struct item *items = sorter->items.items;
		vec_push(&sorter->parts,
			 (struct part){ .next = items, .end = items + sorter->items.count });
	}
	vec_free(&sorter->spare);
	vec_each (part, &sorter->parts)
		vec_push(&sorter->heap, part);
	for (size_t at = sorter->heap.count; at--;)
		sift_down(sorter, at);
	return !sorter->data_file.size || save_data(sorter, err);
}

bool xray_sorter_open(struct xray_log *log, struct error *err)
{
	struct sorter *sorter = xcalloc(1, sizeof *sorter);
	struct error *failure = &log->trace.failure;
	sorter->decoder = (struct xray_decoder){ sorter_fill, sorter_destroy };
	while (xray_log_fill(log) && keep_batch(sorter, log, failure))
		;
	if (log->decoder)
		log->decoder->destroy(log->decoder);
	log->decoder = &sorter->decoder;
	log->count = 0;
	if (!failure->kind && start_merging(sorter, failure))
		return true;
	*err = *failure;
	return false;
}
