/* Writes traces that no real program would, one slot at a time. A tick is a nanosecond. */
#pragma once

#include "unit.h"

#include <unistd.h>

#include "trace/writer.h"

struct synthetic {
	char path[32];
	struct trace_writer writer;
	struct packer packer;
	void *memory;
	struct chunk_header header;
};

static inline void synthetic_begin(struct synthetic *s)
{
	struct error err;
	*s = (struct synthetic){ .path = "/tmp/fluoro-test-XXXXXX",
				 .header = { .stream = 1, .process = 1 } };
	close(mkstemp(s->path));
	assert_true(trace_writer_open(s->path, &s->writer, &err));
	s->memory = xcalloc(1, packer_memory_size(CHUNK_SLOT_LIMIT));
	packer_init(&s->packer, CHUNK_SLOT_LIMIT, s->memory);
	packer_begin(&s->packer, 0);
}

static inline void synthetic_flush(struct synthetic *s)
{
	s->header.slots = s->packer.count;
	struct chunk_header header = s->header;
	compressor_events(&s->writer.compressor, &header, &s->packer);
	trace_writer_events(&s->writer, header, &s->writer.compressor);
	s->header.position += s->header.slots;
	packer_begin(&s->packer, s->packer.ticks);
}

static inline void synthetic_add(struct synthetic *s, enum tag_kind kind, uint32_t function,
				 uint64_t sp, uint64_t ticks)
{
	if (s->packer.count == CHUNK_SLOT_LIMIT)
		synthetic_flush(s);
	packer_event(&s->packer, tag_make(kind, function), sp, ticks & SLOT_FIELD_MASK);
}

static inline void synthetic_add_thread_note(struct synthetic *s, uint64_t stack_low,
					     uint64_t stack_high)
{
	packer_event(&s->packer, tag_make_note(NOTE_THREAD, 16), 0, 0);
	store_le64(s->packer.extras + s->packer.extras_size, stack_low);
	store_le64(s->packer.extras + s->packer.extras_size + 8, stack_high);
	s->packer.extras_size += 16;
	s->packer.notes++;
}

static inline void synthetic_next_thread(struct synthetic *s)
{
	synthetic_flush(s);
	s->header.stream++;
	s->header.position = 0;
}

/* The caller unlinks `path`. */
static inline void synthetic_end(struct synthetic *s)
{
	synthetic_flush(s);
	trace_writer_close(&s->writer);
	free(s->memory);
}
