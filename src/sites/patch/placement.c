#include "sites/patch/placement.h"

enum {
	RUN_LIMIT = 24, /* how far a site is looked for on each side of an instruction */
	ABSORB_DEPTH_LIMIT = 3,
	JUMPS_TO_LABEL_LIMIT = 32,
	STEPS_PER_PROBE = 256,
	/* The cost of a site that one store cannot undo, in bytes moved. */
	STRADDLE_COST = 32,
};

struct span {
	uint64_t start, end;
};

struct change {
	uint64_t address;
	uint16_t marks; /* before it */
};

struct inner_jump {
	uint64_t target, source;
};

struct placer {
	struct placement *placement;
	struct survey *survey;
	const struct rewrite_ops *ops;
	struct found_function *function;
	VEC(struct change) changes;
	VEC(struct inner_jump) jumps; /* of the function, by target; listed on first use */
	address_vec unrelayed;        /* instructions in small sites that have no relay yet */
	unsigned steps;
};

static void change_marks(struct placer *p, struct span span, unsigned added)
{
	for (uint64_t at = span.start; at < span.end; at++) {
		vec_push(&p->changes, (struct change){ at, marks_at(p->survey, at) });
		marks_add(p->survey, at, added);
	}
}

static void undo_changes(struct placer *p, size_t kept)
{
	while (p->changes.count > kept) {
		struct change change = p->changes.items[--p->changes.count];
		p->survey->marks[change.address - p->survey->start] = change.marks;
		if (!(change.marks & MARK_MOVED))
			map_take(&p->placement->relays, change.address);
	}
}

static bool is_barrier(uint16_t marks)
{
	return marks & MARK_PINNED || (marks & (MARK_JUMPED | MARK_ABSORBED)) == MARK_JUMPED;
}

static bool can_move(uint16_t marks, bool calls_too)
{
	if (marks & MARK_DEAD)
		return (marks & (MARK_RELAY | MARK_MOVED)) != MARK_RELAY;
	return marks & MARK_MOVED || !(marks & (MARK_FIXED | (calls_too ? 0 : MARK_CALL)));
}

/* A step is an instruction, or one byte of dead padding. */
static uint64_t step_after(const struct survey *survey, const struct region *region, uint64_t at)
{
	return marks_at(survey, at) & MARK_DEAD ? at + 1 : region_next(survey, region, at);
}

static uint64_t step_before(const struct survey *survey, const struct region *region, uint64_t at)
{
	return marks_at(survey, at - 1) & MARK_DEAD ? at - 1 : region_previous(survey, region, at);
}

/* Whether what starts at `at` can be in the same site as what ends there. */
static bool can_follow(const struct survey *survey, const struct region *region, uint64_t at,
		       bool calls_too)
{
	uint16_t marks = marks_at(survey, at);
	return (at < region->end || marks & MARK_DEAD) && !is_barrier(marks) &&
	       can_move(marks, calls_too);
}

/* The most that one site around this instruction could cover. */
static struct span run_around(const struct placer *p, const struct region *region, uint64_t address,
			      bool calls_too)
{
	const struct survey *survey = p->survey;
	struct span run = { address, step_after(survey, region, address) };
	while (address - run.start < RUN_LIMIT && !is_barrier(marks_at(survey, run.start)) &&
	       can_move(marks_at(survey, step_before(survey, region, run.start)), false))
		run.start = step_before(survey, region, run.start);
	while (run.start < address && marks_at(survey, run.start) & MARK_DEAD)
		run.start++;
	/* A call returns to the byte after it, so not even padding may follow it. */
	for (uint64_t last = address;
	     run.end - address < RUN_LIMIT && !(marks_at(survey, last) & MARK_CALL) &&
	     can_follow(survey, region, run.end, calls_too);
	     run.end = step_after(survey, region, last))
		last = run.end;
	return run;
}

static bool straddles(const struct rewrite_ops *ops, uint64_t address)
{
	return address % ops->atomic_block + ops->jump_size > ops->atomic_block;
}

/* Moves the fewest bytes around the instruction that make room for a jump. */
static bool try_jump(struct placer *p, const struct region *region, uint64_t address,
		     bool calls_too)
{
	struct span run = run_around(p, region, address, calls_too), best = { 0 };
	uint64_t best_cost = UINT64_MAX;
	for (uint64_t start = run.start; start <= address;
	     start = step_after(p->survey, region, start)) {
		uint64_t end = step_after(p->survey, region, address);
		while (end < run.end && end - start < p->ops->jump_size)
			end = step_after(p->survey, region, end);
		uint64_t cost = straddles(p->ops, start) ? STRADDLE_COST : 0;
		for (uint64_t at = start; at < end; at++)
			cost += !(marks_at(p->survey, at) & (MARK_MOVED | MARK_DEAD));
		if (end - start >= p->ops->jump_size && cost < best_cost &&
		    !(marks_at(p->survey, start) & MARK_DEAD)) {
			best = (struct span){ start, end };
			best_cost = cost;
		}
	}
	change_marks(p, best, MARK_MOVED);
	return best.end;
}

static struct span hop_range(const struct placer *p, uint64_t address)
{
	return (struct span){ MAX(address, p->survey->start + p->ops->hop_reach) -
				      p->ops->hop_reach,
			      address + p->ops->hop_reach };
}

static bool can_hop(const struct placer *p, struct span run)
{
	return p->ops->hop_size && run.end - run.start >= p->ops->hop_size;
}

static void set_relay(struct placer *p, uint64_t address, uint64_t relay)
{
	change_marks(p, (struct span){ relay, relay + p->ops->jump_size }, MARK_RELAY);
	map_put(&p->placement->relays, address, relay);
}

/* Takes the end of some padding, since the function before it may need the start. */
static bool relay_in_padding(struct placer *p, uint64_t address)
{
	struct span range = hop_range(p, address);
	for (uint64_t at = range.end, free_bytes = 0; at > range.start; at--) {
		bool is_free = (marks_at(p->survey, at) & (MARK_DEAD | MARK_MOVED | MARK_RELAY)) ==
			       MARK_DEAD;
		free_bytes = is_free ? free_bytes + 1 : 0;
		if (free_bytes == p->ops->jump_size) {
			set_relay(p, address, at);
			return true;
		}
	}
	return false;
}

/* It includes a call only if a hop would not fit otherwise. */
static struct span run_for_hop(const struct placer *p, const struct region *region,
			       uint64_t address)
{
	struct span run = run_around(p, region, address, false);
	struct span with_call = run_around(p, region, address, true);
	return can_hop(p, run) || with_call.end - with_call.start >= p->ops->jump_size ? run
										       : with_call;
}

static bool try_hop(struct placer *p, const struct region *region, uint64_t address)
{
	struct span run = run_for_hop(p, region, address);
	size_t kept = p->changes.count;
	if (!can_hop(p, run))
		return false;
	change_marks(p, run, MARK_MOVED);
	if (relay_in_padding(p, address))
		return true;
	undo_changes(p, kept);
	return false;
}

static void list_jumps(struct placer *p)
{
	const struct function_set *set = p->placement->functions;
	struct instruction jump;
	slice_each(member, &set->members,
		   p->function->regions) for (uint64_t at = (*member)->start;
					      at < (*member)->end &&
					      survey_instruction(p->survey, at, &jump);
					      at += jump.size) if ((jump.flow == FLOW_BRANCH ||
								    jump.flow == FLOW_JUMP) &&
								   !(jump.traits & IS_INDIRECT))
		vec_push(&p->jumps, (struct inner_jump){ jump.operand, at });
	vec_sort(&p->jumps, compare_addresses);
}

static struct slice jumps_to(struct placer *p, uint64_t label)
{
	if (!p->jumps.count)
		list_jumps(p);
	size_t first = keys_below(&p->jumps, label);
	return (struct slice){ (uint32_t)first,
			       (uint32_t)(keys_below(&p->jumps, label + 1) - first) };
}

static bool place(struct placer *p, uint64_t address, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion)
static bool try_absorbing(struct placer *p, uint64_t address, uint64_t label, unsigned depth)
{
	if ((marks_at(p->survey, label) & (MARK_JUMPED | MARK_PINNED | MARK_ABSORBED)) !=
		    MARK_JUMPED ||
	    !region_holds(survey_region(p->survey, address), label))
		return false;
	struct slice jumps = jumps_to(p, label);
	size_t kept = p->changes.count, unrelayed = p->unrelayed.count;
	change_marks(p, (struct span){ label, label + 1 }, MARK_ABSORBED);
	bool placed =
		jumps.count && jumps.count <= JUMPS_TO_LABEL_LIMIT && place(p, address, depth);
	slice_each(jump, &p->jumps, jumps) placed = placed && place(p, jump->source, depth);
	if (!placed) {
		undo_changes(p, kept);
		p->unrelayed.count = unrelayed;
	}
	return placed;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool place(struct placer *p, uint64_t address, unsigned depth)
{
	const struct region *region = survey_region(p->survey, address);
	uint16_t marks = marks_at(p->survey, address);
	if (marks & (MARK_MOVED | MARK_FIXED) || ++p->steps > STEPS_PER_PROBE)
		return marks & MARK_MOVED;
	if (try_jump(p, region, address, false) || try_hop(p, region, address) ||
	    try_jump(p, region, address, true))
		return true;
	struct span run = run_for_hop(p, region, address);
	/* Once a label is absorbed, another relay is a smaller change than another label. */
	if (depth < (can_hop(p, run) ? 1 : ABSORB_DEPTH_LIMIT) &&
	    (try_absorbing(p, address, run.start, depth + 1) ||
	     try_absorbing(p, address, run.end, depth + 1))) {
		p->function->has_absorbed = true;
		return true;
	}
	if (!can_hop(p, run))
		return false;
	change_marks(p, run, MARK_MOVED);
	vec_push(&p->unrelayed, address);
	return true;
}

static bool continues_site(const struct survey *survey, const struct region *region, uint64_t at)
{
	uint16_t marks = marks_at(survey, at);
	return marks & MARK_MOVED && !is_barrier(marks) && (at < region->end || marks & MARK_DEAD);
}

static struct span site_around(const struct survey *survey, const struct region *region,
			       uint64_t address)
{
	struct span site = { address, address + 1 };
	while (!(marks_at(survey, site.start) & MARK_START &&
		 is_barrier(marks_at(survey, site.start))) &&
	       marks_at(survey, site.start - 1) & MARK_MOVED)
		site.start--;
	while (site.end < survey->start + survey->size && marks_at(survey, site.end) & MARK_MOVED &&
	       (!(marks_at(survey, site.end) & MARK_START) ||
		continues_site(survey, region, site.end)))
		site.end++;
	return site;
}

/* Makes a site that starts at or before `start` long enough to hold a relay in `range` too. */
static bool relay_in_site(struct placer *p, const struct region *region, uint64_t start,
			  uint64_t address)
{
	const struct survey *survey = p->survey;
	struct span range = hop_range(p, address);
	uint64_t size = p->ops->jump_size, relay = start + size, end = start;
	for (uint64_t last = start; end < relay + size;
	     last = end, end = step_after(survey, region, end)) {
		if (end > start &&
		    (marks_at(survey, last) & MARK_CALL || !can_follow(survey, region, end, false)))
			return false;
		for (uint64_t at = end; at < step_after(survey, region, end); at++)
			relay = marks_at(survey, at) & MARK_RELAY ? MAX(relay, at + 1) : relay;
	}
	if (relay <= range.start || relay > range.end)
		return false;
	change_marks(p, (struct span){ start, end }, MARK_MOVED);
	/* The site must work alone, in case its own function is not patched after all. */
	struct span site = site_around(survey, region, start);
	for (uint64_t at = site.start; at < site.end; at++) {
		if (marks_at(survey, at) & MARK_ABSORBED) {
			undo_changes(p, 0);
			return false;
		}
	}
	set_relay(p, address, relay);
	return true;
}

static bool relay_in_code(struct placer *p, uint64_t address)
{
	struct span range = hop_range(p, address);
	for (uint64_t at = range.start; at < range.end; at++) {
		uint16_t marks = marks_at(p->survey, at);
		if ((marks & (MARK_START | MARK_DEAD | MARK_RELAY)) != MARK_START ||
		    !can_move(marks, false))
			continue;
		const struct region *region = survey_region(p->survey, at);
		struct found_function *host = function_of(p->placement->functions, region);
		if (host && host->is_sound && relay_in_site(p, region, at, address)) {
			host->has_relays = true;
			return true;
		}
	}
	return false;
}

static void refuse(struct found_function *function, bool at_entry)
{
	function->reason = at_entry ? "there is no room for a jump at its entry"
				    : "there is no room for a jump at one of its exits";
}

static void place_easy_probes(struct placer *p)
{
	slice_each(probe, &p->placement->functions->probes,
		   p->function->probes) if (!(marks_at(p->survey, probe->address) &
					      (MARK_MOVED | MARK_FIXED | MARK_CALL)))
		try_jump(p, survey_region(p->survey, probe->address), probe->address, false);
	p->changes.count = 0;
}

static void place_other_probes(struct placer *p)
{
	size_t unrelayed = p->unrelayed.count;
	p->jumps.count = 0;
	slice_each(probe, &p->placement->functions->probes, p->function->probes)
	{
		p->steps = 0;
		if (place(p, probe->address, 0))
			continue;
		refuse(p->function, probe->kind == PROBE_ENTRY);
		undo_changes(p, 0);
		p->unrelayed.count = unrelayed;
		p->function->has_absorbed = false;
		break;
	}
	p->changes.count = 0;
}

static void find_relay(struct placer *p, uint64_t address)
{
	const struct region *region = survey_region(p->survey, address);
	struct span site = site_around(p->survey, region, address);
	p->function = function_of(p->placement->functions, region);
	if (site.end - site.start < p->ops->jump_size && !p->function->reason &&
	    !relay_in_code(p, address)) {
		refuse(p->function,
		       site.start == function_head(p->placement->functions, p->function)->entry);
	}
	p->changes.count = 0;
}

void placement_choose(struct function_set *functions, struct placement *out)
{
	*out = (struct placement){ .functions = functions };
	struct placer p = { .placement = out,
			    .survey = functions->survey,
			    .ops = functions->survey->ops };
	/* Every function takes the padding after its own exits before any is used for relays. */
	vec_each (function, &functions->all)
		if (function_is_patched(p.function = function))
			place_easy_probes(&p);
	vec_each (function, &functions->all)
		if (function_is_patched(p.function = function))
			place_other_probes(&p);
	vec_each (address, &p.unrelayed)
		find_relay(&p, *address);
	vec_free(&p.changes);
	vec_free(&p.jumps);
	vec_free(&p.unrelayed);
}

static struct site describe_site(const struct placement *placement, struct span span)
{
	const struct survey *survey = placement->functions->survey;
	struct site site = { .start = span.start, .end = span.end };
	bool is_small = span.end - span.start < survey->ops->jump_size;
	for (uint64_t at = span.start; at < span.end; at++) {
		site.has_relays |= marks_at(survey, at) & MARK_RELAY;
		uint64_t relay = is_small && !site.relay ? map_get(&placement->relays, at) : 0;
		site.relay = relay ? relay : site.relay;
	}
	return site;
}

void placement_sites(const struct placement *placement, const struct found_function *function,
		     site_vec *out)
{
	const struct survey *survey = placement->functions->survey;
	if (!function_is_patched(function) && !function->has_relays)
		return;
	slice_each(member, &placement->functions->members, function->regions)
	{
		for (uint64_t at = (*member)->start; at < (*member)->end; at++) {
			if (likely(!(marks_at(survey, at) & MARK_MOVED)))
				continue;
			struct site site =
				describe_site(placement, site_around(survey, *member, at));
			if (function_is_patched(function) || site.has_relays)
				vec_push(out, site);
			at = site.end - 1;
		}
	}
}

void placement_free(struct placement *placement)
{
	map_free(&placement->relays);
}
