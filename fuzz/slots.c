/* The recorder's packer on untrusted slots, and the engine on whatever comes out. Four bytes of
 * input make a slot, from so few functions and addresses that events often match. */
#include "replay.h"
#include "trace/writer.h"

enum { THREADS = 3, STACK_UNIT = 1024, SLOT_LIMIT = 256 };

struct thread_slots {
	struct slot slots[SLOT_LIMIT];
	uint32_t count;
};

static void add_slot(struct thread_slots *thread, const uint8_t *input, uint64_t ticks)
{
	uint64_t words[] = { (uint64_t)input[2] * STACK_UNIT, (uint64_t)input[3] * STACK_UNIT,
			     input[3] };
	enum tag_kind kind = input[0] >> 2 & 7;
	struct slot *head = &thread->slots[thread->count++];
	if (kind != TAG_NOTE) {
		slot_fill(head, tag_make(kind, input[1] & 3), words[0], ticks);
		return;
	}
	slot_fill(head, tag_make_note(input[1] & 15, sizeof words), 0, ticks);
	for (size_t at = 0; at < sizeof words; at += SLOT_TAG_OFFSET) {
		struct slot *data = &thread->slots[thread->count++];
		memcpy(data->body, (const uint8_t *)words + at, SLOT_TAG_OFFSET);
		data->tag = htole32(TAG_DATA);
	}
}

static void write_thread(struct writer *writer, const struct thread_slots *thread, uint32_t number)
{
	struct packer packer;
	void *memory = xcalloc(1, packer_memory_size(SLOT_LIMIT));
	packer_init(&packer, SLOT_LIMIT, memory);
	packer_begin(&packer, 0);
	packer_add_all(&packer, thread->slots, thread->count);
	writer_events(writer,
		      (struct chunk_header){
			      .stream = number, .process = number / 2, .slots = thread->count },
		      &packer);
	free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct thread_slots threads[THREADS] = { 0 };
	uint64_t ticks = 0;
	for (size_t at = 0; at + 4 <= size; at += 4) {
		struct thread_slots *thread = &threads[(data[at] & 3) % THREADS];
		ticks += (uint64_t)(data[at] >> 5) * 100;
		if (thread->count + 3 <= SLOT_LIMIT)
			add_slot(thread, data + at, ticks);
	}
	struct writer writer;
	struct error err;
	const char *path = fuzz_file("", 0);
	if (!writer_open(path, &writer, &err))
		abort();
	for (uint32_t i = 0; i < THREADS; i++)
		write_thread(&writer, &threads[i], i);
	writer_close(&writer);
	replay_file(path);
	return 0;
}
