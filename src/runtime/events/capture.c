#include "runtime/events/capture.h"

#include "runtime/events/reserve.h"
#include "runtime/patch/stub_images.h"
#include "runtime/sys/peek.h"
#include "runtime/sys/sys.h"

/* Slots take a payload in whole pieces, and the last may reach past its end. */
enum { PAYLOAD_SLACK = VARINT_MAX_SIZE + SLOT_TAG_OFFSET };
enum { QUICK_STEP_LIMIT = 8, PREFETCH_DISTANCE = 1024 };

struct capture {
	const struct registers *registers;
	uint32_t function;
	uint64_t variables[CAPTURE_VARIABLES];
	bool missing[CAPTURE_VARIABLES];
	size_t string_room; /* for the bytes of the strings that are still to come */
	struct peeker peeker;
};

static void set_awaited_count(uint32_t count)
{
	struct awaited_results *awaited = &this_thread.awaited;
	awaited->count = count;
	awaited->sp = count ? awaited->calls[count - 1].sp : 0;
}

static struct awaited_call *find_awaited(uint32_t function, uintptr_t sp)
{
	struct awaited_results *awaited = &this_thread.awaited;
	for (uint32_t i = 0; i < awaited->count; i++)
		if (awaited->calls[i].sp == sp && awaited->calls[i].function == function)
			return &awaited->calls[i];
	return NULL;
}

/* If there are too many, the outermost call loses its result. NULL if there is no memory. */
static struct awaited_call *await_result(uint32_t function, uintptr_t sp)
{
	struct awaited_results *awaited = &this_thread.awaited;
	struct awaited_call *call = find_awaited(function, sp);
	if (call || !sys_allocate_once(&awaited->calls, AWAITED_CALLS_SIZE))
		return call;
	uint32_t count = MIN(awaited->count, AWAITED_LIMIT - 1);
	for (uint32_t i = 0; count < awaited->count && i < count; i++)
		awaited->calls[i] = awaited->calls[i + 1];
	call = &awaited->calls[count];
	/* A signal handler that comes before the count is raised may use this place too. */
	for (int round = 0; round < 2; round++) {
		*call = (struct awaited_call){ sp, 0, function };
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		set_awaited_count(count + 1);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	}
	this_thread.epoch |= EPOCH_AWAITING;
	return call;
}

static uint8_t *put_missing(uint8_t *to)
{
	__builtin_memcpy(to, CAPTURE_MISSING, sizeof CAPTURE_MISSING);
	return to + sizeof CAPTURE_MISSING;
}

/* Copies up to `limit` bytes. Returns whether the string ended, at a NUL. */
static bool copy_string(struct peeker *peeker, uintptr_t address, size_t limit, bool ends_at_nul,
			uint8_t *to, size_t *length)
{
	const uint8_t *bytes;
	*length = 0;
	/* A string of exactly `limit` bytes is whole, so this looks one further. */
	for (size_t available; (ends_at_nul || *length < limit) &&
			       (available = peek_some(peeker, address + *length, &bytes));) {
		for (; available; available--, bytes++) {
			if (ends_at_nul && !*bytes)
				return true;
			if (*length == limit)
				return false;
			to[(*length)++] = *bytes;
		}
	}
	return false;
}

static uint8_t *put_string(struct capture *c, struct capture_step step, uint8_t *to)
{
	enum { PREFIX_SIZE = 2 };
	unsigned from = step.from % CAPTURE_VARIABLES, counter = step.to % CAPTURE_VARIABLES;
	bool counted = step.code == CAPTURE_BYTES;
	if (c->missing[from] || (counted && c->missing[counter]))
		return put_missing(to);
	uintptr_t address = (uintptr_t)(c->variables[from] + (uint64_t)step.operand);
	if (!address && !counted && !step.number)
		return store_varint(to, CAPTURE_NULL_STRING);
	uint64_t whole = counted ? c->variables[counter] : step.number ? step.number : UINT64_MAX;
	size_t limit = (size_t)MIN(MIN(whole, CAPTURE_STRING_LIMIT), c->string_room), length;
	bool ended = copy_string(&c->peeker, address, limit, !counted, to + PREFIX_SIZE, &length) ||
		     length == whole;
	if (!ended && !length && limit)
		return put_missing(to);
	c->string_room -= length;
	uint8_t *bytes = store_varint(to, 2 * length + !ended);
	for (size_t i = 0; bytes == to + 1 && i < length; i++)
		bytes[i] = bytes[i + 1];
	return bytes + length;
}

static bool compute(struct capture *c, struct capture_step step, uint64_t *out)
{
	const struct object *object;
	const struct awaited_call *awaited;
	unsigned from = step.from % CAPTURE_VARIABLES;
	*out = (uint64_t)step.operand;
	switch (step.code) {
	case CAPTURE_VECTOR:
		return port_read_vector(step.number, step.operand & 1, out);
	case CAPTURE_STACK:
		*out += c->peeker.sp + sizeof(void *);
		if (thread_owns_address(c->peeker.sp) && thread_owns_address((uintptr_t)*out))
			c->peeker.stack_end = MAX(c->peeker.stack_end, (uintptr_t)*out);
		return !step.number ||
		       peek_number(&c->peeker, (uintptr_t)*out, MIN(step.number, 8), out);
	case CAPTURE_ADDRESS:
		object = objects_find(port_sled_key(c->registers));
		*out += !object ? 0 : object->image ? object->image->host.bias : object->bias;
		return object;
	case CAPTURE_KEPT:
		awaited = find_awaited(c->function, c->peeker.sp);
		*out = awaited ? awaited->kept : 0;
		return *out;
	case CAPTURE_ADD:
		*out += c->variables[from];
		return !c->missing[from];
	case CAPTURE_LOAD:
		return !c->missing[from] &&
		       peek_number(&c->peeker, (uintptr_t)(*out + c->variables[from]),
				   MIN(step.number, 8), out);
	default:
		return step.code == CAPTURE_CONSTANT;
	}
}

static ALWAYS_INLINE int64_t shift(uint64_t number, const struct capture_step *step)
{
	return (int64_t)(number << step->left % 64) >> step->right % 64;
}

static ALWAYS_INLINE uint64_t read_register(const struct registers *registers,
					    const struct capture_step *step)
{
	return registers->general[step->number % COUNT_OF(registers->general)];
}

static ALWAYS_INLINE const struct capture_step *steps_of(const struct capture_list *list,
							 enum capture_moment moment)
{
	return (const struct capture_step *)(list + 1) +
	       (moment == CAPTURE_AT_RETURN ? list->step_counts[CAPTURE_AT_ENTRY] : 0);
}

/* Returns the end of the payload, and sets `busy_since` as a peeker does. */
static uint8_t *run_steps(const struct registers *registers, uint32_t function,
			  const struct capture_step *steps, size_t count, size_t string_room,
			  uint8_t *to, const uint8_t *end, uint64_t *busy_since)
{
	struct capture c;
	c.registers = registers;
	c.function = function;
	c.string_room = string_room;
	for (size_t i = 0; i < CAPTURE_VARIABLES; i++) {
		c.variables[i] = 0;
		c.missing[i] = true;
	}
	peeker_init(&c.peeker, port_stack_pointer(registers), this_thread.tid);
	for (size_t i = 0; i < count && to + c.string_room <= end; i++) {
		/* A copy, because the program could overwrite the table. */
		const struct capture_step step = steps[i];
		if (step.code == CAPTURE_C_STRING || step.code == CAPTURE_BYTES) {
			to = put_string(&c, step, to);
		} else if (step.code == CAPTURE_SKIP_IF_ODD) {
			i += c.variables[step.from % CAPTURE_VARIABLES] & 1 ? step.number : 0;
		} else if (step.code == CAPTURE_KEEP) {
			struct awaited_call *call = await_result(function, c.peeker.sp);
			if (call)
				call->kept = (uintptr_t)read_register(registers, &step);
		} else {
			uint64_t number = read_register(registers, &step);
			bool found = step.code == CAPTURE_REGISTER || compute(&c, step, &number);
			c.missing[step.to % CAPTURE_VARIABLES] = !found;
			c.variables[step.to % CAPTURE_VARIABLES] = (uint64_t)shift(number, &step);
			if (step.records)
				to = found ? store_varint(to, zigzag(shift(number, &step)))
					   : put_missing(to);
		}
	}
	*busy_since = c.peeker.busy_since;
	return to;
}

/* Tells readers and the overhead budget of the time that system calls took. */
static void report_cost(uint64_t since)
{
	thread_note_busy(since);
	wide_count_add(process.backend->capture_ticks, (uint32_t)(clock_ticks() - since));
}

/* Records the list's values, with the event of `tag` unless that is 0. The time that this takes
 * falls before an entry and after an exit, so the call is not charged for it. */
static void record_values(const struct registers *registers, const struct capture_list *shared,
			  enum capture_moment moment, uint32_t tag)
{
	const struct capture_list list = *shared;
	uint64_t ticks = moment == CAPTURE_AT_RETURN ? ticks_for(tag) : 0, busy_since = 0;
	size_t size = MIN(list.sizes[moment], CAPTURE_SIZE_LIMIT);
	uint8_t *payload = __builtin_alloca(size + PAYLOAD_SLACK);
	uint8_t *to =
		run_steps(registers, list.function, steps_of(shared, moment),
			  list.step_counts[moment], size - MIN(size, list.least_sizes[moment]),
			  store_varint(payload, list.function), payload + size, &busy_since);
	if (unlikely(busy_since) && moment == CAPTURE_AT_ENTRY)
		report_cost(busy_since);
	thread_record_values(tag, port_stack_pointer(registers), ticks, payload,
			     (uint32_t)(to - payload));
	if (unlikely(busy_since) && moment == CAPTURE_AT_RETURN)
		report_cost(busy_since);
}

/* NULL unless it has steps for that moment. */
static ALWAYS_INLINE const struct capture_list *list_for(uint32_t function,
							 enum capture_moment moment)
{
	const struct capture_list *list = capture_list_of(function);
	return list && list->sizes[moment] ? list : NULL;
}

enum capture_need capture_need_of(uint32_t tag)
{
	bool is_entry = tag_kind(tag) == TAG_ENTRY || tag_kind(tag) == TAG_ENTRY_ARGUMENT;
	enum capture_moment moment = is_entry ? CAPTURE_AT_ENTRY : CAPTURE_AT_RETURN;
	const struct capture_list *list = list_for(tag_function(tag), moment);
	if (!list)
		return NEEDS_NO_CAPTURE;
	const struct capture_step *steps = steps_of(list, moment);
	bool is_quick =
		list->step_counts[moment] <= QUICK_STEP_LIMIT &&
		(tag_kind(tag) == TAG_EXIT || (tag_kind(tag) == TAG_ENTRY && !process.call_sites));
	for (size_t i = 0; is_quick && i < list->step_counts[moment]; i++)
		is_quick = steps[i].code == CAPTURE_REGISTER && steps[i].records;
	return is_quick ? NEEDS_REGISTERS : NEEDS_GENERAL_PATH;
}

static ALWAYS_INLINE bool put_slots(uint32_t count, enum capture_moment moment, uint32_t tag,
				    uintptr_t sp, uint64_t ticks, const uint8_t *payload,
				    uint32_t size)
{
	struct slot *slots = reserve_in_block(&this_thread, count);
	if (unlikely(!slots))
		return false;
	__builtin_prefetch((const void *)((uintptr_t)slots + PREFETCH_DISTANCE), true);
	fill_values(slots, count - 2, moment == CAPTURE_AT_ENTRY, tag, sp, ticks, payload, size);
	return true;
}

static ALWAYS_INLINE bool record_registers(const struct registers *registers, uint32_t tag,
					   uintptr_t sp, enum capture_moment moment)
{
	/* A list that is not in the first place to look is left to the general path. */
	const struct capture_table *table = load_relaxed(&process.captures);
	uint32_t index =
		table ? load_relaxed(&table->places[tag_function(tag) % CAPTURE_PLACES]) : 0;
	if (unlikely(index - 1 >= CAPTURE_STEP_LIMIT - 1) ||
	    unlikely(table->items[index].list.function != tag_function(tag)))
		return false;
	const struct capture_list *list = &table->items[index].list;
	uint8_t payload[QUICK_STEP_LIMIT * VARINT_MAX_SIZE + PAYLOAD_SLACK];
	uint8_t *to = store_varint(payload, tag_function(tag));
	const struct capture_step *step = steps_of(list, moment);
	for (size_t left = MIN(list->step_counts[moment], QUICK_STEP_LIMIT); left; left--, step++)
		to = store_varint(to, zigzag(shift(read_register(registers, step), step)));
	/* The payload's stores finish while the clock is read. */
	uint64_t ticks = ticks_for(tag);
	uint32_t size = (uint32_t)(to - payload);
	return likely(size <= SLOT_TAG_OFFSET) ? put_slots(3, moment, tag, sp, ticks, payload, size)
					       : put_slots(2 + note_data_slots(size), moment, tag,
							   sp, ticks, payload, size);
}

bool sled_hit_arguments(const struct registers *registers, uint32_t tag, uintptr_t sp)
{
	return record_registers(registers, tag, sp, CAPTURE_AT_ENTRY);
}

bool sled_hit_result(const struct registers *registers, uint32_t tag, uintptr_t sp)
{
	return record_registers(registers, tag, sp, CAPTURE_AT_RETURN);
}

/* Records the results of the calls that end with this return, and forgets those that a longjmp or
 * an exception has left. Returns whether it has recorded the event too. */
static __attribute__((noinline)) bool settle_awaited(const struct registers *registers,
						     uint32_t tag)
{
	struct awaited_results *awaited = &this_thread.awaited;
	uintptr_t sp = port_stack_pointer(registers);
	const bool is_return = tag_kind(tag) == TAG_EXIT;
	uint32_t count = awaited->count;
	for (; count && awaited->calls[count - 1].sp < sp + is_return; count--) {
		struct awaited_call call = awaited->calls[count - 1];
		const struct capture_list *list = list_for(call.function, CAPTURE_AT_RETURN);
		if (list && call.sp == sp && call.function != tag_function(tag))
			record_values(registers, list, CAPTURE_AT_RETURN, 0);
	}
	const struct capture_list *own = list_for(tag_function(tag), CAPTURE_AT_RETURN);
	if (own && is_return)
		record_values(registers, own, CAPTURE_AT_RETURN, tag);
	set_awaited_count(MIN(count, awaited->count));
	return own && is_return;
}

void capture_record(const struct registers *registers, uint32_t tag)
{
	enum tag_kind kind = tag_kind(tag);
	if (unlikely(this_thread.awaited.count) && settle_awaited(registers, tag))
		return;
	const struct capture_list *list = list_for(
		tag_function(tag), kind == TAG_ENTRY ? CAPTURE_AT_ENTRY : CAPTURE_AT_RETURN);
	if (list && kind == TAG_ENTRY) {
		record_values(registers, list, CAPTURE_AT_ENTRY, tag);
	} else if (list && kind == TAG_EXIT) {
		record_values(registers, list, CAPTURE_AT_RETURN, tag);
	} else {
		if (list)
			await_result(tag_function(tag), port_stack_pointer(registers));
		thread_record(tag, port_stack_pointer(registers), true);
	}
}
