/* The recorder's call filter, rings and packer on untrusted slots, and the engine on whatever comes
 * out. Four bytes of input make a slot, from so few functions and addresses that events often
 * match. */
#include "record/pipeline/pipeline.h"
#include "replay.h"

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
	slot_fill(head, tag_make_note(input[1] & 31, sizeof words), 0, ticks);
	for (size_t at = 0; at < sizeof words; at += SLOT_TAG_OFFSET) {
		struct slot *data = &thread->slots[thread->count++];
		memcpy(data->body, (const uint8_t *)words + at, SLOT_TAG_OFFSET);
		data->tag = htole32(TAG_DATA);
	}
}

/* The bits of `mode` choose the recorder's options. */
static void record(struct trace_writer *writer, const struct thread_slots *threads, uint8_t mode)
{
	enum { RUN_SLOTS = 50 };
	static struct call_filter filter = { .min_ticks = 250 };
	struct objects objects = { .writer = writer, .last_id = 3 };
	struct control_log control_log = { .objects = &objects };
	struct pipeline *pipeline = xcalloc(1, sizeof *pipeline);
	struct flight flight = { .ring_size = 600,
				 .keep = mode >> 2 & 1,
				 .chunker = &pipeline->chunker,
				 .control_log = &control_log,
				 .checkpointer = &pipeline->checkpointer,
				 .streams = &pipeline->streams,
				 .triggers.ticks_per_ns = 1 };
	vec_extend(&objects.frame_sizes, objects.last_id + 1);
	triggers_init(&flight.triggers, &control_log);
	triggers_watch(&flight.triggers, triggers_add(&flight.triggers, 300), 2);
	filter.triggers = mode & 2 ? &flight.triggers : NULL;
	call_filter_init(&filter, &objects, 4);
	chunker_init(&pipeline->chunker, &objects);
	checkpointer_init(&pipeline->checkpointer, &control_log);
	pipeline->call_filter = mode & 1 ? &filter : NULL;
	pipeline->flight = mode & 2 ? &flight : NULL;
	for (uint32_t i = 0; mode & 8 && i < 4; i++)
		control_log_add(&control_log,
				(struct control_event){
					(enum control_kind[]){ CONTROL_PAUSE, CONTROL_RESUME,
							       CONTROL_DROP, CONTROL_RESTORE }[i],
					1, (uint64_t)(i + 1) * 900, 0 });
	for (uint32_t i = 0; i < THREADS; i++) {
		struct block_info owner = { .stream = i + 1, .process = i / 2 + 1, .last = true };
		for (uint32_t at = 0; at < threads[i].count; at += RUN_SLOTS) {
			uint32_t count = MIN(RUN_SLOTS, threads[i].count - at);
			pipeline_add(pipeline,
				     &(struct slot_run){ &owner, at, 0, threads[i].slots + at,
							 count, count },
				     true);
		}
		pipeline_end_stream(pipeline, &owner);
	}
	flight_save(&flight, (struct control_event){ 0 });
	flight_write(&flight, true);
	pipeline_free(pipeline);
	flight_free(&flight);
	vec_free(&objects.frame_sizes);
	control_log_free(&control_log);
	free(pipeline);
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
	struct trace_writer writer;
	struct error err;
	const char *path = fuzz_file("", 0);
	if (!trace_writer_open(path, &writer, &err))
		abort();
	record(&writer, threads, size ? data[size - 1] : 0);
	trace_writer_close(&writer);
	replay_file(path);
	return 0;
}
