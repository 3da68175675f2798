#include "sites/patch/functions.h"

enum { LOOK_BACK_LIMIT = 32 };

#define SHARES_CODE "it shares code with another function"
#define UNKNOWN_TARGETS "it jumps to places that cannot be listed"

/* The jumps into a region, for telling a part that has no name from a function. */
struct arrivals {
	uint64_t jumper; /* index + 1 of a region that jumps to its start */
	bool has_other_jumpers, is_inner, is_doubtful;
};

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->target, b->target);
}

static struct arrivals *list_arrivals(const struct survey *survey)
{
	const struct region *regions = survey->regions.items;
	struct arrivals *all = xcalloc(survey->regions.count + 1, sizeof *all);
	vec_each (edge, &survey->edges) {
		struct arrivals *to = &all[edge->to];
		if (edge->target != regions[edge->to].start)
			continue;
		to->has_other_jumpers |= to->jumper && to->jumper != edge->from + 1;
		to->jumper = edge->from + 1;
		to->is_inner |= edge->kind == EDGE_INNER;
		to->is_doubtful |=
			edge->kind == EDGE_CONDITIONAL || regions[edge->from].uses_red_zone;
	}
	/* Two regions with a jump into the middle of one belong together. The part is the one whose
	 * start the other jumps to. */
	vec_each (edge, &survey->edges) {
		if (edge->target == regions[edge->to].start)
			continue;
		all[edge->to].is_inner |= all[edge->to].jumper == edge->from + 1;
		all[edge->from].is_inner |= all[edge->from].jumper == edge->to + 1;
	}
	return all;
}

/* In doubt it is a part: a sled at its start could destroy the flags or the red zone. */
static void find_nameless_parts(struct survey *survey)
{
	struct arrivals *all = list_arrivals(survey);
	vec_each (region, &survey->regions) {
		const struct arrivals *arrivals = &all[region_index(survey, region)];
		uint16_t marks = marks_at(survey, region->start);
		if (!region->name && !(marks & MARK_CALLED))
			region->is_part |= arrivals->is_inner ||
					   (arrivals->jumper && region->reads_flags_first) ||
					   (arrivals->is_doubtful && !arrivals->has_other_jumpers &&
					    !(marks & MARK_LABEL));
	}
	free(all);
}

static void add_function(struct function_set *set, struct region *head)
{
	struct survey *survey = set->survey;
	struct found_function function = { .regions.first = (uint32_t)set->members.count,
					   .is_wanted = head->is_wanted };
	head->function = (uint32_t)set->all.count + 1;
	vec_push(&set->members, head);
	for (size_t i = function.regions.first; i < set->members.count; i++) {
		uint32_t from = region_index(survey, set->members.items[i]);
		for (size_t k = keys_below(&survey->edges, from);
		     k < survey->edges.count && survey->edges.items[k].from == from; k++) {
			struct region *to = &survey->regions.items[survey->edges.items[k].to];
			if (to->is_part && !to->function) {
				to->function = head->function;
				vec_push(&set->members, to);
			}
		}
	}
	function.regions.count = (uint32_t)set->members.count - function.regions.first;
	vec_push(&set->all, function);
}

static void refuse(struct found_function *function, const char *reason)
{
	if (function && !function->reason)
		function->reason = reason;
}

static void refuse_sharers(struct function_set *set)
{
	const struct survey *survey = set->survey;
	vec_each (edge, &survey->edges) {
		const struct region *from = &survey->regions.items[edge->from],
				    *to = &survey->regions.items[edge->to];
		if (from->function == to->function ||
		    (edge->target == to->start && !to->is_part && edge->kind != EDGE_INNER))
			continue;
		/* A label at a region's end has no code, and so says nothing of the next region. */
		if (edge->target == from->end && !to->is_part)
			continue;
		refuse(function_of(set, from), SHARES_CODE);
		refuse(function_of(set, to), SHARES_CODE);
	}
}

/* What a function's indirect jumps may lead to. */
struct own_targets {
	uint32_t offset_tables, address_tables, sums;
	bool has_labels;
};

static struct jump_source source_of(const struct survey *survey, const struct region *region,
				    uint64_t jump)
{
	struct code earlier[LOOK_BACK_LIMIT];
	size_t count = 0;
	for (uint64_t at = jump; at > region->start && count < LOOK_BACK_LIMIT;) {
		at = region_previous(survey, region, at);
		if (marks_at(survey, at) & (MARK_ENDS_FLOW | MARK_DEAD))
			break;
		earlier[count++] = binary_code(survey->binary, at);
	}
	return survey->ops->trace_jump(binary_code(survey->binary, jump), earlier, count);
}

static bool may_have_left_frame(const struct transfer *transfer)
{
	return transfer->frame == FRAME_EMPTY ||
	       (transfer->frame == FRAME_UNKNOWN && transfer->after_epilogue);
}

enum jump_verdict { JUMP_STAYS, JUMP_LEAVES, JUMP_UNCLEAR };

static enum jump_verdict judge_indirect(const struct survey *survey, const struct region *region,
					const struct transfer *transfer,
					const struct own_targets *own)
{
	bool has_targets = own->offset_tables || own->has_labels;
	struct jump_source source = source_of(survey, region, transfer->instruction.address);
	if (source.kind == SOURCE_SUM)
		return own->offset_tables ? JUMP_STAYS : JUMP_UNCLEAR;
	if (!may_have_left_frame(transfer))
		return has_targets ? JUMP_STAYS : JUMP_UNCLEAR;
	if (source.array)
		return map_get(&survey->address_tables, source.array) ? JUMP_STAYS : JUMP_LEAVES;
	if (own->has_labels && source.kind == SOURCE_ARRAY)
		return JUMP_STAYS;
	if (own->has_labels)
		return source.kind == SOURCE_POINTER && own->address_tables ? JUMP_LEAVES
									    : JUMP_UNCLEAR;
	return source.kind != SOURCE_UNKNOWN || own->sums >= own->offset_tables ? JUMP_LEAVES
										: JUMP_UNCLEAR;
}

static struct own_targets find_own_targets(const struct function_set *set,
					   const struct found_function *function)
{
	struct own_targets own = { 0 };
	slice_each(member, &set->members, function->regions)
	{
		const struct region *region = *member;
		own.offset_tables += region->offset_tables;
		own.address_tables += region->address_tables;
		own.has_labels |=
			region->has_labels ||
			(region->is_part && marks_at(set->survey, region->start) & MARK_LABEL);
		slice_each(transfer, &set->survey->transfers, region->transfers) own.sums +=
			transfer->instruction.traits & IS_INDIRECT &&
			source_of(set->survey, region, transfer->instruction.address).kind ==
				SOURCE_SUM;
	}
	return own;
}

/* Whether GCC split `part` off from `whole`, which then calls it to go on. */
static bool is_continued_by(const struct region *whole, const struct region *part)
{
	if (!whole->name || !part || !part->name || !strstr(part->name, ".part.") ||
	    strstr(whole->name, ".part."))
		return false;
	size_t length = strcspn(whole->name, ".");
	return !strncmp(whole->name, part->name, length) && part->name[length] == '.';
}

static void add_direct_jump(struct function_set *set, struct found_function *function,
			    const struct region *region, const struct transfer *transfer)
{
	const struct region *head = function_head(set, function);
	uint64_t target = transfer->instruction.operand;
	const struct region *to = survey_region(set->survey, target);
	struct probe probe = { transfer->instruction.address, PROBE_BYPASS, target };
	bool loops = target == head->start || target == head->entry;
	if (!loops && ((to && to->function == head->function) ||
		       (target == region->end && (!to || !may_have_left_frame(transfer)))))
		return;
	if (!loops && !may_have_left_frame(transfer) &&
	    (transfer->frame != FRAME_UNKNOWN || (to && !to->name)))
		refuse(function, "it jumps away without leaving its frame");
	if (!loops && !is_continued_by(head, to))
		probe.kind = PROBE_TAIL;
	vec_push(&set->probes, probe);
}

static void add_probes(struct function_set *set, struct found_function *function,
		       const struct region *region, const struct own_targets *own)
{
	slice_each(transfer, &set->survey->transfers, region->transfers)
	{
		const struct instruction *instruction = &transfer->instruction;
		if (instruction->flow == FLOW_RETURN) {
			vec_push(&set->probes,
				 (struct probe){ instruction->address, PROBE_EXIT, 0 });
		} else if (!(instruction->traits & IS_INDIRECT)) {
			add_direct_jump(set, function, region, transfer);
		} else {
			enum jump_verdict verdict =
				judge_indirect(set->survey, region, transfer, own);
			if (verdict == JUMP_UNCLEAR)
				refuse(function, UNKNOWN_TARGETS);
			if (verdict == JUMP_LEAVES)
				vec_push(&set->probes,
					 (struct probe){ instruction->address, PROBE_TAIL, 0 });
		}
	}
}

/* A label that nothing jumps to or runs into is the start of a table. */
static bool holds_data(const struct function_set *set, const struct region *region)
{
	slice_each(transfer, &set->survey->transfers,
		   region->transfers) if (transfer->instruction.traits & IS_INDIRECT) return false;
	for (uint64_t at = region->entry + 1; at < region->end; at++) {
		uint16_t marks = marks_at(set->survey, at);
		if ((marks & (MARK_START | MARK_LABEL | MARK_JUMPED)) ==
			    (MARK_START | MARK_LABEL) &&
		    marks_at(set->survey, region_previous(set->survey, region, at)) &
			    (MARK_ENDS_FLOW | MARK_DEAD))
			return true;
	}
	return false;
}

static void examine(struct function_set *set, struct found_function *function)
{
	const struct region *head = function_head(set, function);
	bool is_examined = true;
	slice_each(member, &set->members, function->regions)
	{
		is_examined &= (*member)->is_examined;
		refuse(function, (*member)->fault);
		if (!function->reason && function->regions.count == 1 && head->has_labels &&
		    holds_data(set, head))
			refuse(function, "it holds data");
	}
	if (function->reason || head->has_sleds)
		return;
	if (!is_examined) {
		refuse(function, SHARES_CODE);
		return;
	}
	struct own_targets own = find_own_targets(set, function);
	function->probes.first = (uint32_t)set->probes.count;
	vec_push(&set->probes, (struct probe){ head->entry, PROBE_ENTRY, 0 });
	slice_each(member, &set->members, function->regions)
		add_probes(set, function, *member, &own);
	function->probes.count = (uint32_t)set->probes.count - function->probes.first;
	function->is_sound = !function->reason;
	if (head->reads_flags_first || marks_at(set->survey, head->start) & MARK_FLAGS_USED)
		refuse(function, "it passes values in the flags or in scratch registers");
}

struct continuation {
	uint64_t part, return_address;
};

typedef VEC(struct continuation) continuation_vec;

static void list_continuations(const struct function_set *set, const struct region *head,
			       const struct region *region, continuation_vec *out)
{
	struct instruction call;
	for (uint64_t at = region->start; at < region->end; at++) {
		if (!(marks_at(set->survey, at) & MARK_CALL) ||
		    !survey_instruction(set->survey, at, &call) || call.traits & IS_INDIRECT)
			continue;
		const struct region *callee = survey_region(set->survey, call.operand);
		if (is_continued_by(head, callee) && !callee->is_part)
			vec_push(out, (struct continuation){ callee->start, at + call.size });
	}
}

static void find_continuations(struct function_set *set)
{
	continuation_vec found = { 0 };
	bool has_parts = false;
	vec_each (region, &set->survey->regions)
		has_parts |= region->name && strstr(region->name, ".part.");
	vec_each (function, &set->all)
		if (has_parts && function_is_patched(function))
			slice_each(member, &set->members, function->regions) list_continuations(
				set, function_head(set, function), *member, &found);
	vec_sort(&found, compare_addresses);
	vec_each (each, &found) {
		struct found_function *part =
			function_of(set, survey_region(set->survey, each->part));
		if (!part->continuations.count)
			part->continuations.first = (uint32_t)set->continuations.count;
		if (part->continuations.count < CONTINUATION_LIMIT) {
			part->continuations.count++;
			vec_push(&set->continuations, each->return_address);
		}
	}
	vec_free(&found);
}

void functions_find(struct survey *survey, struct function_set *out)
{
	*out = (struct function_set){ .survey = survey };
	vec_sort(&survey->edges, compare_edges);
	find_nameless_parts(survey);
	vec_each (region, &survey->regions)
		if (!region->is_part)
			add_function(out, region);
	refuse_sharers(out);
	vec_each (function, &out->all)
		examine(out, function);
	find_continuations(out);
}

void functions_free(struct function_set *set)
{
	vec_free(&set->all);
	vec_free(&set->members);
	vec_free(&set->probes);
	vec_free(&set->continuations);
}
