/* Decodes regions from start to end, and marks every place that their code can send control to.
 *
 * To patch a region safely, all ways into it must be known. So besides the wanted regions this
 * decodes those that they jump to, their neighbours, and any in which a quick scan of the bytes
 * finds what looks like a jump to them. */
#include "sites/patch/survey.h"

enum {
	FUNCTION_ALIGNMENT = 16,
	GAP_LIMIT = 1024, /* of code with no region, in which padding is looked for */
};

#define FLAGS_OF_ENTRY UINT64_MAX

struct region_walk {
	struct survey *survey;
	struct region *region;
	struct frame_walk frames;
	/* Who set the flags: the function that was just called, FLAGS_OF_ENTRY, or 0 for this one.
	 */
	uint64_t flags_from;
	uint64_t last_call; /* if the last instruction was one */
	uint16_t traits;    /* of all instructions so far */
	bool after_epilogue, saw_frame, has_called, runs_on;
};

void survey_queue(struct survey *survey, struct region *region)
{
	if (!region || region->is_queued)
		return;
	region->is_queued = true;
	vec_push(&survey->queue, region_index(survey, region));
}

static bool starts_named_function(const struct region *region, uint64_t address)
{
	return address == region->start && region->name && !region->is_part;
}

void survey_add_edge(struct survey *survey, const struct region *from, struct edge edge)
{
	struct region *to = survey_region(survey, edge.target);
	if (!to || to == from)
		return;
	edge.from = region_index(survey, from);
	edge.to = region_index(survey, to);
	vec_push(&survey->edges, edge);
	if (from->is_examined && !starts_named_function(to, edge.target)) {
		to->is_examined |= !to->is_decoded;
		survey_queue(survey, to);
	}
}

static void add_transfer(struct region_walk *walk, const struct instruction *instruction)
{
	enum frame_state frame = frame_walk_to(&walk->frames, instruction->address);
	/* Where calls push nothing, only an epilogue moves the stack up. Clang 14 gives that no
	 * rules. */
	if (!walk->survey->ops->call_size && walk->after_epilogue && walk->traits & GROWS_STACK &&
	    frame != FRAME_EMPTY)
		frame = FRAME_UNKNOWN;
	vec_push(&walk->survey->transfers,
		 (struct transfer){ *instruction, (uint8_t)frame, walk->after_epilogue });
}

static void note_operand(struct region_walk *walk, const struct instruction *instruction)
{
	struct survey *survey = walk->survey;
	uint64_t operand = instruction->operand;
	bool is_code =
		operand - survey->start < survey->size && binary_code(survey->binary, operand).size;
	if (instruction->traits & USES_MEMORY) {
		marks_add(survey, operand, is_code ? MARK_READ | MARK_PINNED : 0);
		if (survey->slots && map_get(survey->slots, operand))
			vec_push(&survey->slot_uses, *instruction);
		return;
	}
	if (instruction->traits & HAS_CONSTANT && (survey->binary->header.e_type != ET_EXEC ||
						   !binary_data(survey->binary, operand).size))
		return;
	if (is_code)
		marks_add(survey, operand, MARK_LABEL | MARK_PINNED);
	else
		vec_push(&survey->data_starts, operand);
	if (!is_code || (region_holds(walk->region, operand) && operand > walk->region->entry))
		vec_push(&survey->references,
			 (struct data_reference){ operand, region_index(survey, walk->region) });
}

static struct code rest_of_region(const struct region_walk *walk, uint64_t address)
{
	struct code code = binary_code(walk->survey->binary, address);
	code.size = (size_t)MIN(code.size, walk->region->end - address);
	return code;
}

/* A sled changes these as it does the flags. */
static bool reads_scratch(const struct region_walk *walk, uint64_t address)
{
	return walk->survey->ops->reads_scratch &&
	       walk->survey->ops->reads_scratch(rest_of_region(walk, address));
}

static void note_page(struct region_walk *walk, const struct instruction *load)
{
	struct instruction uses[PAGE_USE_LIMIT];
	struct code code = rest_of_region(walk, load->address);
	for (size_t i = 0, count = walk->survey->ops->find_page_uses(code, uses); i < count; i++)
		note_operand(walk, &uses[i]);
}

/* Linkers avoid a CPU's erratum by moving one instruction out of the way, and jumping back. */
static bool jumps_to_veneer(const struct survey *survey, const struct instruction *jump)
{
	struct instruction moved, back;
	return !survey->ops->hop_size && jump->flow == FLOW_JUMP &&
	       survey_instruction(survey, jump->operand, &moved) && moved.flow == FLOW_NEXT &&
	       survey_instruction(survey, jump->operand + moved.size, &back) &&
	       back.flow == FLOW_JUMP && back.operand == jump->address + jump->size &&
	       !survey_region(survey, jump->operand);
}

static void note_flags(struct region_walk *walk, const struct instruction *instruction)
{
	/* The call before may be one that never returns. */
	if (instruction->address > walk->region->entry &&
	    marks_at(walk->survey, instruction->address) & MARK_JUMPED)
		walk->flags_from = 0;
	if (instruction->traits & READS_FLAGS && walk->flags_from == FLAGS_OF_ENTRY)
		walk->region->reads_flags_first = true;
	else if (instruction->traits & READS_FLAGS)
		marks_add(walk->survey, walk->flags_from, MARK_FLAGS_USED);
	if (!(instruction->traits & IGNORES_FLAGS))
		walk->flags_from =
			instruction->flow == FLOW_CALL && !(instruction->traits & IS_INDIRECT)
				? instruction->operand
				: 0;
}

static void note_flow(struct region_walk *walk, const struct instruction *instruction)
{
	struct survey *survey = walk->survey;
	struct region *region = walk->region;
	uint64_t target = instruction->operand;
	bool is_direct = !(instruction->traits & IS_INDIRECT);
	if (instruction->flow == FLOW_CALL) {
		walk->last_call = instruction->address;
		walk->has_called = true;
		marks_add(survey, target, is_direct ? MARK_CALLED | MARK_PINNED : 0);
		if (is_direct && reads_scratch(walk, instruction->address + instruction->size))
			marks_add(survey, target, MARK_FLAGS_USED);
		return;
	}
	if (instruction->flow >= FLOW_JUMP)
		marks_add(survey, instruction->address, MARK_ENDS_FLOW);
	if (instruction->flow == FLOW_STOP)
		return;
	if (instruction->flow == FLOW_RETURN || !is_direct) {
		add_transfer(walk, instruction);
		return;
	}
	marks_add(survey, target, MARK_JUMPED);
	if ((target <= region->entry || target >= region->end) &&
	    !jumps_to_veneer(survey, instruction))
		add_transfer(walk, instruction);
}

/* GCC puts a lone return straight after a call that never comes back. The frame that is gone by
 * then proves it, so that the two can share a site. */
static void note_return_address(struct region_walk *walk, const struct instruction *next)
{
	bool is_unused = next && next->flow == FLOW_RETURN &&
			 marks_at(walk->survey, next->address) & MARK_JUMPED &&
			 frame_walk_to(&walk->frames, walk->last_call) == FRAME_ON_SP &&
			 frame_walk_to(&walk->frames, next->address) == FRAME_EMPTY;
	marks_add(walk->survey, walk->last_call, is_unused ? MARK_ENDS_FLOW : MARK_CALL);
	if (next && !is_unused)
		marks_add(walk->survey, next->address, MARK_PINNED);
	walk->last_call = 0;
}

static void note_instruction(struct region_walk *walk, const struct instruction *instruction)
{
	struct region *region = walk->region;
	uint16_t traits = instruction->traits;
	marks_add(walk->survey, instruction->address,
		  MARK_START | (traits & IS_PADDING ? MARK_PADDING : 0) |
			  (traits & IS_IMMOVABLE ? MARK_FIXED : 0) |
			  (traits & MAY_FAULT ? MARK_MAY_FAULT : 0));
	/* Where a jump fits in any instruction, no site needs a second one. */
	marks_add(walk->survey, instruction->address,
		  walk->survey->ops->hop_size ? 0 : MARK_PINNED);
	walk->traits |= traits;
	region->offset_tables += (traits & STARTS_SWITCH) != 0;
	if (walk->last_call)
		note_return_address(walk, instruction);
	if (traits & IS_LANDING && instruction->address == region->start)
		region->entry += instruction->size;
	if (traits & (TAKES_ADDRESS | USES_MEMORY | HAS_CONSTANT))
		note_operand(walk, instruction);
	if (traits & TAKES_PAGE)
		note_page(walk, instruction);
	if (walk->flags_from || instruction->flow == FLOW_CALL)
		note_flags(walk, instruction);
	if (traits & (GROWS_STACK | SHRINKS_STACK | REPLACES_STACK)) {
		enum frame_state frame = frame_walk_to(&walk->frames, instruction->address);
		walk->saw_frame |= frame != FRAME_EMPTY;
		walk->after_epilogue = traits & SHRINKS_STACK;
		/* GCC may take the stack pointer back from a register that a callee has kept. */
		if (traits & REPLACES_STACK && frame != FRAME_ELSEWHERE &&
		    !(frame == FRAME_ON_SP && walk->has_called))
			region->fault = "it switches stacks";
	}
	if (instruction->flow != FLOW_NEXT)
		note_flow(walk, instruction);
	if (!(traits & IS_PADDING) || traits & IS_IMMOVABLE)
		walk->runs_on = !(traits & IS_PADDING) && (instruction->flow == FLOW_NEXT ||
							   instruction->flow == FLOW_BRANCH);
	/* Other code than the prologue's may follow. */
	if (instruction->flow >= FLOW_JUMP || instruction->flow == FLOW_CALL)
		walk->after_epilogue = !(walk->traits & GROWS_STACK);
}

/* An unwinder would take the stub for the function's frame, if an exception began in it. One
 * that a callee throws does not pass through the stub. */
static void note_landing(void *context, uint64_t start, uint64_t end, uint64_t pad)
{
	struct region_walk *walk = context;
	for (uint64_t at = start; at < end; at++)
		marks_add(walk->survey, at,
			  (marks_at(walk->survey, at) & (MARK_MAY_FAULT | MARK_CALL)) ==
					  MARK_MAY_FAULT
				  ? MARK_FIXED
				  : 0);
	marks_add(walk->survey, pad, MARK_PINNED);
	survey_add_edge(walk->survey, walk->region,
			(struct edge){ .target = pad, .kind = EDGE_INNER });
}

static void add_edges(struct region_walk *walk)
{
	struct survey *survey = walk->survey;
	/* Assembly often has an unwind entry with no rules in it. */
	bool rules_are_false = walk->traits & GROWS_STACK && !walk->saw_frame &&
			       frame_walk_to(&walk->frames, walk->region->end - 1) == FRAME_EMPTY;
	slice_each(transfer, &survey->transfers, walk->region->transfers)
	{
		const struct instruction *jump = &transfer->instruction;
		if (rules_are_false)
			transfer->frame = FRAME_UNKNOWN;
		/* On AArch64, the rules of _start also cover a jump that stands in for main. */
		bool has_frame =
			transfer->frame > FRAME_EMPTY && transfer->frame != FRAME_OUTERMOST;
		/* Clang puts what cannot happen at the function's end, with no code. */
		if (jump->flow == FLOW_RETURN || jump->traits & IS_INDIRECT ||
		    (has_frame && jump->operand == walk->region->end && !walk->region->is_part &&
		     !(marks_at(survey, jump->operand) & MARK_START)))
			continue;
		survey_add_edge(survey, walk->region,
				(struct edge){ .target = jump->operand,
					       .kind = has_frame ? EDGE_INNER
						       : jump->flow == FLOW_BRANCH
							       ? EDGE_CONDITIONAL
							       : EDGE_PLAIN });
	}
}

static void decode_region(struct survey *survey, struct region *region)
{
	struct region_walk walk = { .survey = survey,
				    .region = region,
				    .flags_from = FLAGS_OF_ENTRY,
				    .after_epilogue = true,
				    .runs_on = true };
	struct code code = binary_code(survey->binary, region->start);
	frame_walk_start(&walk.frames, survey->ops, region->unwind);
	enum frame_state first = frame_walk_to(&walk.frames, region->start);
	region->is_part |= first == FRAME_ON_SP || first == FRAME_ELSEWHERE;
	region->is_decoded = true;
	region->reads_flags_first = reads_scratch(&walk, region->start);
	region->transfers.first = (uint32_t)survey->transfers.count;
	code.size = (size_t)(region->end - region->start);
	for (struct instruction instruction; code.size;) {
		if (!survey->ops->decode(code, &instruction)) {
			region->fault = "some of its bytes are not instructions";
			break;
		}
		note_instruction(&walk, &instruction);
		code = (struct code){ code.bytes + instruction.size, code.size - instruction.size,
				      code.address + instruction.size };
	}
	if (walk.last_call)
		note_return_address(&walk, NULL);
	region->transfers.count = (uint32_t)survey->transfers.count - region->transfers.first;
	region->uses_red_zone = walk.traits & USES_RED_ZONE;
	marks_add(survey, region->start, MARK_PINNED);
	marks_add(survey, region->entry, MARK_PINNED);
	if (!unwind_entry_landings(survey->binary, region->unwind, note_landing, &walk))
		region->fault = "its exception table cannot be read";
	region->has_no_caller = frame_walk_to(&walk.frames, region->end - 1) == FRAME_OUTERMOST ||
				(region->unwind && region->unwind->is_signal_frame);
	if (region->has_no_caller)
		region->fault = "it is entered without a call";
	add_edges(&walk);
	if (walk.runs_on && !code.size) {
		region->fault = "it runs on into the code after it";
		if (region < vec_last(&survey->regions) &&
		    region[1].start - region->end < FUNCTION_ALIGNMENT)
			region[1].fault = "the code before it runs on into it";
	}
	/* What could not be decoded is scanned instead. */
	region->is_decoded = !code.size;
}

void survey_decode_queued(struct survey *survey)
{
	while (survey->decoded < survey->queue.count)
		decode_region(survey,
			      &survey->regions.items[survey->queue.items[survey->decoded++]]);
}

struct scanned_span {
	struct survey *survey;
	uint64_t start, end;
};

static void note_scanned(void *context, enum reference_kind kind, uint64_t from, uint64_t to)
{
	const struct scanned_span *span = context;
	struct survey *survey = span->survey;
	uint64_t reach = survey->ops->short_branch_reach;
	bool is_short = MAX(from, to) - MIN(from, to) <= reach;
	if (kind == REFERENCE_ADDRESS && !binary_code(survey->binary, to).size)
		vec_push(&survey->data_starts, to);
	if (kind != REFERENCE_JUMP || to - survey->start >= survey->size ||
	    (is_short && from > span->start + GAP_LIMIT + reach &&
	     from + GAP_LIMIT + reach < span->end))
		return;
	struct region *source = survey_region(survey, from);
	if (!source || source->is_queued) {
		marks_add(survey, to, MARK_PINNED);
		return;
	}
	const struct region *target = is_short ? NULL : survey_region(survey, to);
	if (target && target->is_examined && !starts_named_function(target, to))
		vec_push(&survey->queue, region_index(survey, source));
}

static void scan(struct survey *survey, uint64_t start, uint64_t end)
{
	struct code code = binary_code(survey->binary, start);
	code.size = (size_t)MIN(code.size, end - start);
	if (survey->ops->arch->scan)
		survey->ops->arch->scan(code, false, note_scanned,
					&(struct scanned_span){ survey, start, end });
}

/* Where the padding after a region ends. Code that has no region may follow, and begin with nops.
 */
static uint64_t padding_end(const struct survey *survey, const struct region *region)
{
	uint64_t next = region < vec_last(&survey->regions) ? region[1].start : UINT64_MAX;
	uint64_t at = region->end, aligned = align_up(at, FUNCTION_ALIGNMENT);
	struct code code = binary_code(survey->binary, region->end - 1);
	if (code.size == 1)
		return region->end + survey_gap(survey, region->end).size;
	for (struct instruction instruction; at < next && at - code.address < code.size &&
					     survey_instruction(survey, at, &instruction) &&
					     instruction.traits & IS_PADDING;)
		at += instruction.size;
	return at == next ? at : at >= aligned && aligned <= next ? aligned : region->end;
}

static void scan_undecoded(struct survey *survey)
{
	size_t first_suspect = survey->queue.count;
	const struct region *region = survey->regions.items, *last = region + survey->regions.count;
	vec_each (section, &survey->binary->code) {
		uint64_t at = section->address, end = at + section->size;
		if (binary_is_linkage(survey->binary, at))
			continue;
		for (; region < last && region->start < end; region++) {
			if (!region->is_decoded)
				continue;
			if (at < region->start)
				scan(survey, at, region->start);
			at = padding_end(survey, region);
		}
		if (at < end)
			scan(survey, at, end);
	}
	size_t suspects_end = survey->queue.count;
	survey->queue.count = first_suspect;
	for (size_t i = first_suspect; i < suspects_end; i++)
		survey_queue(survey, &survey->regions.items[survey->queue.items[i]]);
}

/* Queues the regions from which a short branch can reach this one. */
static void queue_neighbours(struct survey *survey, struct region *region, bool examine)
{
	uint64_t reach = survey->ops->short_branch_reach;
	struct region *near = region;
	while (near > survey->regions.items && near[-1].end + reach > region->start)
		near--;
	for (; near <= vec_last(&survey->regions) && near->start < region->end + reach; near++) {
		near->is_examined |= examine;
		survey_queue(survey, near);
	}
}

static void check_bytes(const struct survey *survey, struct region *region)
{
	int found = 0;
	for (uint64_t at = region->entry + 1; at < region->end; at++) {
		uint16_t marks = marks_at(survey, at);
		if (likely(!(marks & (MARK_JUMPED | MARK_CALLED | MARK_READ | MARK_LABEL))))
			continue;
		found |= marks & ~(marks & MARK_START ? MARK_JUMPED : MARK_LABEL);
	}
	region->has_labels = found & MARK_LABEL;
	if (found & MARK_READ)
		region->fault = "it holds data";
	else if (found & MARK_CALLED)
		region->fault = "a call leads into the middle of it";
	else if (found & MARK_JUMPED)
		region->fault = "a jump leads into the middle of an instruction";
}

/* Marks bytes as dead until one is reached in some way. Returns that one's address. */
static uint64_t bury(struct survey *survey, uint64_t at, uint64_t end, bool is_decoded)
{
	for (; at < end; at++) {
		uint16_t marks = marks_at(survey, at);
		bool is_reached = marks & (MARK_JUMPED | MARK_PINNED);
		if (is_decoded ? marks & MARK_START && (is_reached || !(marks & MARK_PADDING))
			       : is_reached)
			break;
		marks_add(survey, at, MARK_DEAD);
	}
	return at;
}

static void find_dead_padding(struct survey *survey, const struct region *region)
{
	bool is_left = false;
	for (uint64_t at = region->start; at < region->end;) {
		if (likely(!(marks_at(survey, at) & MARK_ENDS_FLOW))) {
			at++;
			continue;
		}
		at = bury(survey, region_next(survey, region, at), region->end, true);
		is_left = at == region->end;
		/* No jump was seen to lead here, so something else may. */
		if (!is_left && !(marks_at(survey, at) & MARK_JUMPED))
			marks_add(survey, at, MARK_PINNED);
	}
	if (is_left || marks_at(survey, region_previous(survey, region, region->end)) & MARK_CALL)
		bury(survey, region->end, padding_end(survey, region), false);
}

/* The start-up files' code has no regions, but its padding is all the room that a small program may
 * have for relays. */
static void find_padding_before(struct survey *survey, const struct region *region)
{
	enum { ALIGNMENT = 8 };
	struct instruction instruction;
	uint64_t start = region > survey->regions.items ? region[-1].end : 0, end = region->start;
	vec_each (section, &survey->binary->code)
		if (start < end && section->address <= end)
			start = MAX(start, section->address);
	if (end - start > GAP_LIMIT)
		return;
	for (int burying = false; burying <= true; burying++) {
		uint64_t at = start;
		for (bool is_left = false; at < end && survey_instruction(survey, at, &instruction);
		     at += instruction.size) {
			if (burying && is_left && instruction.traits & IS_PADDING &&
			    (at + instruction.size) % ALIGNMENT == 0)
				bury(survey, at, at + instruction.size, false);
			is_left = instruction.flow >= FLOW_JUMP;
		}
		if (at != end)
			return;
	}
}

void survey_decode_wanted(struct survey *survey, bool all)
{
	/* A neighbour is examined too, since a detour may need room in it. */
	vec_each (region, &survey->regions)
		if (region->is_wanted || all || !survey->ops->arch->scan)
			queue_neighbours(survey, region, true);
	if (!survey->queue.count)
		return;
	survey_decode_queued(survey);
	vec_each (region, &survey->regions)
		if (region->is_examined)
			queue_neighbours(survey, region, false);
	survey_decode_queued(survey);
	scan_undecoded(survey);
	survey_decode_queued(survey);
	labels_mark_stored(survey);
	labels_follow_tables(survey);
	vec_each (region, &survey->regions) {
		if (!region->is_decoded)
			continue;
		check_bytes(survey, region);
		if (region->is_examined && !region->fault && !region->has_sleds)
			find_dead_padding(survey, region);
		if (region->is_examined && !(marks_at(survey, region->start - 1) & MARK_DEAD))
			find_padding_before(survey, region);
	}
}
