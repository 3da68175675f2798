/* A stable sort of a log's records by time, in bounded memory. Records are sorted a part at a time,
 * and each part but the last goes to a scratch file. A heap then merges the parts. */
#include "compat/xray/formats/decoder.h"

enum { PART_ITEMS = 1 << 19, READ_ITEMS = 1024 };

/* For a note, `record.function` is the size of its data, which lies at `data_offset`. An argument
 * has no fields, so its value takes their place. */
struct sort_item {
	union {
		struct xray_record record;
		struct {
			uint64_t time, argument;
		};
	};
	uint64_t thread : 20, note_type : 4, data_offset : 40;
};

struct sort_part {
	struct sort_item *items, *next, *end; /* in memory */
	uint64_t offset, limit;               /* the rest, in the scratch file */
};

struct record_sorter {
	struct xray_decoder decoder;
	struct file item_file, data_file;
	byte_vec data; /* data still to be saved; while merging, one event's */
	VEC(struct sort_item) items, spare;
	VEC(struct sort_part) parts;
	VEC(struct sort_part *) heap;
};

static const struct sort_item *run_end(const struct sort_item *item, const struct sort_item *end)
{
	while (item < end && ++item < end && item->time >= item[-1].time)
		;
	return item;
}

/* Merges neighbouring runs into `to`, and returns how many merges that took. */
static size_t merge_runs(const struct sort_item *from, const struct sort_item *end,
			 struct sort_item *to)
{
	size_t merges = 0;
	for (; from < end; merges++) {
		const struct sort_item *middle = run_end(from, end), *last = run_end(middle, end);
		const struct sort_item *left = from, *right = middle;
		while (left < middle && right < last)
			*to++ = right->time < left->time ? *right++ : *left++;
		to = mempcpy(to, left, (size_t)(middle - left) * sizeof *to);
		to = mempcpy(to, right, (size_t)(last - right) * sizeof *to);
		from = last;
	}
	return merges;
}

static void sort_items(struct record_sorter *sorter)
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

static bool save_data(struct record_sorter *sorter, struct error *err)
{
	size_t size = sorter->data.count;
	sorter->data.count = 0;
	return scratch_append(&sorter->data_file, sorter->data.items, size, err);
}

static bool save_part(struct record_sorter *sorter, struct error *err)
{
	size_t size = sorter->items.count * sizeof(struct sort_item);
	uint64_t offset = sorter->item_file.size;
	sort_items(sorter);
	vec_push(&sorter->parts, (struct sort_part){ .offset = offset, .limit = offset + size });
	sorter->items.count = 0;
	return scratch_append(&sorter->item_file, sorter->items.items, size, err);
}

static void keep_note(struct record_sorter *sorter, const struct note *note, struct sort_item *item)
{
	item->note_type = note->type & 15;
	if (note->type == NOTE_ARGUMENT) {
		item->argument = load_le64(note->data);
		return;
	}
	struct note data = xray_event_data(note);
	item->record.function = data.size;
	item->data_offset = (sorter->data_file.size + sorter->data.count) & 0xffffffffff;
	bytes_append(&sorter->data, data.data, data.size);
}

static bool keep_batch(struct record_sorter *sorter, const struct xray_log *log, struct error *err)
{
	if (sorter->items.count + log->count > PART_ITEMS && !save_part(sorter, err))
		return false;
	vec_reserve(&sorter->items, sorter->items.count + log->count);
	for (const struct event *event = log->events; event < log->events + log->count; event++) {
		struct sort_item *item = &sorter->items.items[sorter->items.count++];
		*item = (struct sort_item){ .record = xray_log_record(log, event),
					    .thread = log->thread & 0xfffff };
		if (event->kind == EVENT_NOTE)
			keep_note(sorter, &log->notes.items[event->function], item);
	}
	return sorter->data.count < FILE_VIEW_SIZE || save_data(sorter, err);
}

static bool refill(struct record_sorter *sorter, struct sort_part *part, struct error *err)
{
	size_t size =
		(size_t)MIN(part->limit - part->offset, READ_ITEMS * sizeof(struct sort_item));
	if (!size)
		return false;
	part->next = part->items = part->items ? part->items : xmalloc(size);
	part->end = part->items + size / sizeof(struct sort_item);
	part->offset += size;
	return scratch_read(&sorter->item_file, part->offset - size, size, part->items, err);
}

static bool comes_before(const struct sort_part *a, const struct sort_part *b)
{
	uint64_t left = a->next->time, right = b->next->time;
	return left < right || (left == right && a < b);
}

static void sift_down(struct record_sorter *sorter, size_t at)
{
	struct sort_part **heap = sorter->heap.items, *part = heap[at];
	for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
		child += child + 1 < sorter->heap.count &&
			 comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], part))
			break;
		heap[at] = heap[child];
	}
	heap[at] = part;
}

static void add_to_batch(struct record_sorter *sorter, const struct sort_item *item,
			 struct xray_log *log)
{
	if (likely(item->record.kind != EVENT_NOTE)) {
		xray_log_add(log, item->record);
	} else if (item->note_type == NOTE_ARGUMENT) {
		xray_log_add_argument(log, item->time, item->argument);
	} else {
		size_t size = item->record.function;
		vec_reserve(&sorter->data, size);
		bool in_memory = !sorter->data_file.size;
		if (in_memory || scratch_read(&sorter->data_file, item->data_offset, size,
					      sorter->data.items, &log->trace.failure))
			xray_log_add_event(log, item->time, item->record.fields, item->note_type,
					   sorter->data.items + (in_memory ? item->data_offset : 0),
					   size);
	}
}

static bool sorter_fill(struct xray_decoder *decoder, struct xray_log *log)
{
	struct record_sorter *sorter = (struct record_sorter *)decoder;
	struct sort_part **heap = sorter->heap.items;
	if (!sorter->heap.count)
		return false;
	log->thread = heap[0]->next->thread;
	while (sorter->heap.count && heap[0]->next->thread == log->thread &&
	       xray_log_has_room(log)) {
		add_to_batch(sorter, heap[0]->next++, log);
		if (heap[0]->next == heap[0]->end && !refill(sorter, heap[0], &log->trace.failure))
			heap[0] = heap[--sorter->heap.count];
		sift_down(sorter, 0);
	}
	return true;
}

static void sorter_destroy(struct xray_decoder *decoder)
{
	struct record_sorter *sorter = (struct record_sorter *)decoder;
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
static bool start_merging(struct record_sorter *sorter, struct error *err)
{
	vec_each (part, &sorter->parts)
		if (!refill(sorter, part, err))
			return false;
	if (sorter->items.count) {
		sort_items(sorter);
		struct sort_item *items = sorter->items.items;
		vec_push(&sorter->parts,
			 (struct sort_part){ .next = items, .end = items + sorter->items.count });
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
	struct record_sorter *sorter = xcalloc(1, sizeof *sorter);
	struct error *failure = &log->trace.failure;
	sorter->decoder = (struct xray_decoder){ sorter_fill, sorter_destroy };
	while (xray_log_fill(log) && keep_batch(sorter, log, failure))
		;
	xray_log_unload(log);
	log->decoder = &sorter->decoder;
	if (!failure->kind && start_merging(sorter, failure))
		return true;
	*err = *failure;
	return false;
}
