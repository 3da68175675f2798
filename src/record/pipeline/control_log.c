#include "record/pipeline/control_log.h"

enum { UNWRITTEN_LIMIT = 1 << 16, OFFS_LIMIT = 1 << 16 };

void journal_add(struct journal *journal, struct control_event fact)
{
	if (journal->offs.count == OFFS_LIMIT) {
		journal->offs.count /= 2;
		memmove(journal->offs.items, journal->offs.items + journal->offs.count,
			journal->offs.count * sizeof fact);
	}
	if (fact.kind == CONTROL_PAUSE || fact.kind == CONTROL_DROP)
		vec_push(&journal->offs, fact);
	vec_push(&journal->unwritten, fact);
	if (journal->unwritten.count >= UNWRITTEN_LIMIT)
		journal_write(journal);
}

void journal_write(struct journal *journal)
{
	struct trace_writer *writer = journal->objects->writer;
	if (!journal->unwritten.count || !writer->started)
		return;
	uint8_t *payload = xmalloc(journal->unwritten.count * CONTROL_SIZE_LIMIT), *end = payload;
	vec_each (fact, &journal->unwritten) {
		if (fact->kind == CONTROL_DROP || fact->kind == CONTROL_TRIGGER)
			objects_use(journal->objects, fact->subject);
		end = control_store(end, *fact);
	}
	objects_write_names(journal->objects);
	trace_writer_chunk(writer, (struct chunk_header){ .type = CHUNK_CONTROL }, payload,
			   (size_t)(end - payload));
	journal->unwritten.count = 0;
	free(payload);
}

struct map journal_last_offs(const struct journal *journal, uint32_t process, uint64_t ticks)
{
	struct map offs = { 0 };
	vec_each (fact, &journal->offs)
		if (fact->ticks <= ticks && fact->ticks &&
		    (fact->kind == CONTROL_DROP || fact->subject == process))
			map_put(&offs, fact->kind == CONTROL_DROP ? fact->subject : 0, fact->ticks);
	return offs;
}

void journal_free(struct journal *journal)
{
	vec_free(&journal->unwritten);
	vec_free(&journal->offs);
}
