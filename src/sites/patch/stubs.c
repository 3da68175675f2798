#include "sites/patch/stubs.h"

enum { BLOCK_ALIGNMENT = 16 };

/* A distance in a stub that leads to the object, unless its target turns out to have a copy. */
struct pending_reference {
	uint64_t target;
	uint32_t offset;
	uint8_t kind;
	enum { TO_ORIGINAL, TO_COPY, PAST_ENTRY, TO_IMPORT } way;
};

struct stub_writer {
	struct stubs *out;
	const struct rewrite_ops *ops;
	const struct placement *placement;
	const struct survey *survey;
	const struct import_set *imports;
	const struct found_function *function;
	struct map probes;       /* by address, of the patched functions' other than entries */
	struct map uses;         /* of imports, by address, to the index + 1 */
	struct map copies;       /* an instruction's address to the offset of its copy */
	struct map past_entries; /* a function's address to the offset after its entry sled */
	VEC(struct pending_reference) references;
	VEC(uint32_t) import_stubs; /* by the import's index */
	struct snippet_reference last_reference;
	uint32_t last_snippet;
};

static uint32_t here(const struct stub_writer *w)
{
	return (uint32_t)w->out->image.count;
}

static struct snippet begin(const struct stub_writer *w)
{
	return (struct snippet){ .address = w->out->origin + here(w) };
}

static void add_row(struct stub_writer *w, uint32_t offset, uint64_t original, uint32_t pushed)
{
	struct stub_block *block = vec_last(&w->out->blocks);
	if (block->rows.count && vec_last(&w->out->rows)->original == original &&
	    vec_last(&w->out->rows)->pushed == pushed)
		return;
	vec_push(&w->out->rows, (struct stub_row){ offset, pushed, original });
	block->rows.count++;
}

/* `original` is the instruction that is still to be done while the snippet runs, or 0. */
static void commit(struct stub_writer *w, const struct snippet *snippet, uint64_t original)
{
	uint32_t start = w->last_snippet = here(w);
	bytes_append(&w->out->image, snippet->bytes, snippet->size);
	if (original)
		add_row(w, start, original, 0);
	if (snippet->pushed_from)
		add_row(w, start + snippet->pushed_from, original, snippet->pushed);
	w->out->imitates_calls |= snippet->pushed_from && w->ops->call_size;
	for (size_t i = 0; i < snippet->reference_count; i++) {
		struct snippet_reference each = w->last_reference = snippet->references[i];
		if (each.target != snippet->address)
			vec_push(&w->references,
				 (struct pending_reference){
					 each.target, start + each.offset, each.kind,
					 each.is_branch ? TO_COPY : TO_ORIGINAL });
	}
}

static void pad(struct stub_writer *w, uint32_t alignment, bool is_run)
{
	struct snippet snippet = begin(w);
	w->ops->put_padding(&snippet, -here(w) % alignment, is_run);
	commit(w, &snippet, 0);
}

/* The branch that ends the last snippet, whose target is still to come. */
struct forward_branch {
	uint32_t snippet;
	struct snippet_reference reference;
};

static struct forward_branch last_branch(const struct stub_writer *w)
{
	return (struct forward_branch){ w->last_snippet, w->last_reference };
}

static void land(struct stub_writer *w, struct forward_branch branch)
{
	w->ops->arch->relocate(w->out->image.items + branch.snippet + branch.reference.offset,
			       branch.reference.kind, here(w) - branch.snippet);
}

static void write_sled(struct stub_writer *w, enum sled_kind kind, uint64_t original,
		       struct code next)
{
	if (original)
		add_row(w, here(w), original, 0);
	if (kind != SLED_EXIT)
		pad(w, w->ops->sled_alignment, true);
	if (kind == SLED_ENTRY)
		vec_push(&w->out->functions, (struct plan_function){ .stub = here(w) });
	vec_push(&w->out->sleds,
		 (struct stub_sled){ here(w), (uint32_t)w->out->functions.count - 1, kind });
	struct snippet snippet = begin(w);
	w->ops->put_sled(&snippet, kind, next);
	commit(w, &snippet, original);
}

/* A function's rules may have its saved registers below the stack pointer until it has left, and a
 * sled overwrites those. So from a sled on, the stub stands for the entry, where there is no frame
 * either. */
static uint64_t frameless_place(const struct stub_writer *w)
{
	return function_head(w->placement->functions, w->function)->start;
}

/* An f.part that f has called goes on with f's call, and so skips its own sleds. */
static void write_probe(struct stub_writer *w, enum sled_kind kind, uint64_t next)
{
	uint64_t original = frameless_place(w);
	struct forward_branch skips[CONTINUATION_LIMIT];
	size_t count = 0;
	slice_each(address, &w->placement->functions->continuations, w->function->continuations)
	{
		struct snippet snippet = begin(w);
		w->ops->put_return_test(&snippet, *address, binary_code(w->survey->binary, next));
		commit(w, &snippet, original);
		skips[count++] = last_branch(w);
	}
	write_sled(w, kind, original, binary_code(w->survey->binary, next));
	while (count)
		land(w, skips[--count]);
}

static void write_copy(struct stub_writer *w, uint64_t address, uint64_t original)
{
	struct code code = binary_code(w->survey->binary, address);
	struct snippet snippet = begin(w);
	uint64_t import = map_get(&w->uses, address);
	if (import)
		w->ops->put_bound(&snippet, code, w->out->origin, false);
	else
		w->ops->put_moved(&snippet, code);
	commit(w, &snippet, original);
	if (import) {
		vec_last(&w->references)->way = TO_IMPORT;
		vec_last(&w->references)->target = import - 1;
	}
}

static void write_jump(struct stub_writer *w, uint64_t target, uint64_t original)
{
	struct snippet snippet = begin(w);
	w->ops->put_jump(&snippet, target);
	commit(w, &snippet, original);
}

static void write_tail_call(struct stub_writer *w, const struct probe *probe)
{
	if (marks_at(w->survey, probe->address) & MARK_ENDS_FLOW) {
		write_probe(w, SLED_TAIL, probe->address);
		write_copy(w, probe->address, frameless_place(w));
		return;
	}
	struct snippet snippet = begin(w);
	w->ops->put_opposite_branch(&snippet, binary_code(w->survey->binary, probe->address));
	commit(w, &snippet, probe->address);
	struct forward_branch not_taken = last_branch(w);
	write_probe(w, SLED_TAIL, probe->address);
	write_jump(w, probe->target, frameless_place(w));
	land(w, not_taken);
}

static bool can_bypass(const struct stub_writer *w, const struct probe *probe)
{
	const struct function_set *set = w->placement->functions;
	return probe->kind == PROBE_BYPASS &&
	       function_is_patched(function_of(set, survey_region(w->survey, probe->target)));
}

static void write_signature(struct stub_writer *w, uint64_t of, bool removes, uint64_t original)
{
	struct snippet snippet = begin(w);
	if (w->ops->put_signature)
		w->ops->put_signature(&snippet, binary_code(w->survey->binary, of), removes);
	commit(w, &snippet, snippet.size ? original : 0);
}

/* A jump to the function's start has yet to pass its landing, and one to its entry has passed. */
static void write_entry(struct stub_writer *w, const struct region *head)
{
	bool has_landing = head->entry != head->start;
	if (has_landing)
		write_signature(w, head->start, true, head->entry);
	map_put(&w->copies, head->start, here(w));
	write_probe(w, SLED_ENTRY, head->entry);
	map_put(&w->past_entries, head->start, here(w));
	if (has_landing)
		write_signature(w, head->start, false, head->start);
	map_put(&w->past_entries, head->entry, here(w));
}

static void write_instruction(struct stub_writer *w, uint64_t address)
{
	const struct region *head = function_head(w->placement->functions, w->function);
	const struct probe *probe = map_get_pointer(&w->probes, address);
	map_put(&w->copies, address, here(w));
	if (address == head->entry && function_is_patched(w->function))
		write_entry(w, head);
	if (!probe) {
		write_copy(w, address, address);
	} else if (can_bypass(w, probe)) {
		write_copy(w, address, address);
		vec_last(&w->references)->way = PAST_ENTRY;
	} else if (probe->kind != PROBE_EXIT) {
		write_tail_call(w, probe);
	} else {
		write_signature(w, address, true, address);
		write_probe(w, SLED_EXIT, address);
		if (w->function->continuations.count)
			write_copy(w, address, frameless_place(w));
	}
}

static void write_stub(struct stub_writer *w, const struct site *site)
{
	bool runs_on = false;
	for (uint64_t at = site->start; at < site->end; at++) {
		uint16_t marks = marks_at(w->survey, at);
		if ((marks & (MARK_START | MARK_DEAD)) != MARK_START)
			continue;
		write_instruction(w, at);
		runs_on = !(marks & (MARK_ENDS_FLOW | MARK_CALL));
	}
	if (runs_on)
		write_jump(w, site->end, site->end);
}

/* Returns whether the detour is a lasting one. */
static bool add_detour(struct stub_writer *w, const struct snippet *snippet, bool must_last)
{
	struct detour detour = { .address = snippet->address, .size = snippet->size };
	struct code code = binary_code(w->survey->binary, snippet->address);
	/* It may run on into the gap after its section. */
	memcpy(detour.original,
	       code.size ? code.bytes : survey_gap(w->survey, snippet->address).bytes,
	       snippet->size);
	memcpy(detour.patched, snippet->bytes, snippet->size);
	if (snippet->reference_count) {
		detour.fixup_kind = snippet->references->kind;
		detour.fixup_offset = snippet->references->offset;
	}
	bool lasts = must_last || w->ops->detours_last ||
		     snippet->address % w->ops->atomic_block + snippet->size > w->ops->atomic_block;
	detour_vec *list = lasts ? &w->out->lasting : &w->out->own;
	vec_push(list, detour);
	return lasts;
}

static bool add_detours(struct stub_writer *w, const struct site *site)
{
	struct snippet jump = { .address = site->relay ? site->relay : site->start },
		       hop = { .address = site->start };
	w->ops->put_jump(&jump, w->out->origin + map_get(&w->copies, site->start));
	bool lasts =
		add_detour(w, &jump, site->relay || site->has_relays || w->function->has_absorbed);
	if (site->relay) {
		w->ops->put_hop(&hop, site->relay);
		add_detour(w, &hop, w->function->has_absorbed);
	}
	return lasts;
}

static void begin_block(struct stub_writer *w)
{
	pad(w, BLOCK_ALIGNMENT, false);
	vec_push(&w->out->blocks,
		 (struct stub_block){ .start = here(w),
				      .rows.first = (uint32_t)w->out->rows.count });
}

static void write_function(struct stub_writer *w)
{
	struct stubs *out = w->out;
	size_t first_site = out->sites.count;
	uint32_t first_detour = (uint32_t)out->own.count;
	bool needs_lasting = false;
	placement_sites(w->placement, w->function, &out->sites);
	if (first_site == out->sites.count)
		return;
	begin_block(w);
	for (size_t i = first_site; i < out->sites.count; i++) {
		write_stub(w, &out->sites.items[i]);
		needs_lasting |= add_detours(w, &out->sites.items[i]);
	}
	vec_last(&out->blocks)->end = here(w);
	if (!function_is_patched(w->function))
		return;
	struct plan_function *planned = vec_last(&out->functions);
	planned->first_detour = first_detour;
	planned->detour_count = (uint32_t)out->own.count - first_detour;
	planned->needs_lasting = needs_lasting;
}

/* An import is a function that makes a tail call at once. That goes through a jump like the PLT's,
 * from which the runtime learns the name of what is called even before the loader has bound it. */
static void write_import(struct stub_writer *w, const struct import *import)
{
	begin_block(w);
	w->import_stubs.items[import - w->imports->all.items] = here(w);
	write_sled(w, SLED_ENTRY, 0, (struct code){ 0 });
	write_sled(w, SLED_TAIL, 0, (struct code){ 0 });
	struct snippet snippet = begin(w);
	w->ops->put_jump(&snippet, snippet.address);
	commit(w, &snippet, 0);
	land(w, last_branch(w));
	vec_last(&w->out->functions)->import_jump = here(w);
	snippet = begin(w);
	w->ops->put_jump_through(&snippet, import->slot);
	commit(w, &snippet, 0);
	vec_last(&w->out->blocks)->end = here(w);
	vec_push(&w->out->import_names, import->name);
}

static int compare_uses(const void *left, const void *right)
{
	const struct import_use *a = left, *b = right;
	return a->import != b->import ? COMPARE(a->import, b->import)
				      : COMPARE(a->address, b->address);
}

/* For a use that needs a stub of its own. */
static void move_use(struct stub_writer *w, uint64_t address, struct snippet *detour)
{
	uint64_t end = address + w->ops->jump_size;
	begin_block(w);
	w->ops->put_jump(detour, w->out->origin + here(w));
	write_copy(w, address, address);
	write_jump(w, end, end);
	vec_last(&w->out->blocks)->end = here(w);
}

/* `uses` are those of the import that was written last. */
static void redirect_uses(struct stub_writer *w, const struct import_use *uses, size_t count)
{
	struct plan_function *planned = vec_last(&w->out->functions);
	planned->first_detour = (uint32_t)w->out->own.count;
	for (const struct import_use *use = uses; use < uses + count; use++) {
		struct snippet snippet = { .address = use->address };
		if (map_get(&w->copies, use->address))
			continue;
		w->ops->put_bound(&snippet, binary_code(w->survey->binary, use->address),
				  w->out->origin + planned->stub, true);
		if (!snippet.size)
			move_use(w, use->address, &snippet);
		planned->needs_lasting |= add_detour(w, &snippet, false);
	}
	planned->detour_count = (uint32_t)w->out->own.count - planned->first_detour;
}

static void write_imports(struct stub_writer *w)
{
	size_t count = w->imports->uses.count;
	if (!count)
		return;
	struct import_use *uses =
		xmemdup(w->imports->uses.items, count * sizeof *uses, count * sizeof *uses);
	qsort(uses, count, sizeof *uses, compare_uses);
	vec_extend(&w->import_stubs, w->imports->all.count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && uses[end].import == uses[first].import)
			end++;
		write_import(w, &w->imports->all.items[uses[first].import]);
		redirect_uses(w, uses + first, end - first);
	}
	free(uses);
}

static void resolve(struct stub_writer *w, const struct pending_reference *reference)
{
	struct stubs *out = w->out;
	uint64_t offset = 0, target = reference->target;
	if (reference->way == TO_IMPORT) {
		offset = w->import_stubs.items[target];
		target = out->origin;
	} else if (reference->way != TO_ORIGINAL) {
		offset = map_get(reference->way == TO_COPY ? &w->copies : &w->past_entries, target);
	}
	if (offset)
		w->ops->arch->relocate(out->image.items + reference->offset, reference->kind,
				       (int64_t)(out->origin + offset - target));
	else
		vec_push(&out->fixups, (struct plan_fixup){ reference->offset, reference->kind });
}

static void index_probes(struct stub_writer *w)
{
	const struct function_set *set = w->placement->functions;
	vec_each (function, &set->all)
		if (function_is_patched(function))
			slice_each(probe, &set->probes,
				   function->probes) if (probe->kind != PROBE_ENTRY)
				map_put(&w->probes, probe->address, (uintptr_t)probe);
	vec_each (use, &w->imports->uses)
		map_put(&w->uses, use->address, use->import + 1);
}

void stubs_write(const struct placement *placement, const struct import_set *imports,
		 uint64_t origin, struct stubs *out)
{
	const struct survey *survey = placement->functions->survey;
	struct stub_writer w = { .out = out,
				 .ops = survey->ops,
				 .placement = placement,
				 .survey = survey,
				 .imports = imports };
	*out = (struct stubs){ .ops = survey->ops, .origin = origin };
	vec_extend(&out->image, PLAN_STUBS_OFFSET);
	index_probes(&w);
	vec_each (function, &placement->functions->all) {
		w.function = function;
		write_function(&w);
	}
	write_imports(&w);
	vec_each (reference, &w.references)
		resolve(&w, reference);
	/* The runtime reads a little past a sled, to decode the jump after it. */
	struct snippet end = begin(&w);
	w.ops->put_padding(&end, SNIPPET_SIZE_LIMIT, false);
	commit(&w, &end, 0);
	map_free(&w.probes);
	map_free(&w.uses);
	map_free(&w.copies);
	map_free(&w.past_entries);
	vec_free(&w.references);
	vec_free(&w.import_stubs);
}

void stubs_free(struct stubs *stubs)
{
	vec_free(&stubs->image);
	vec_free(&stubs->fixups);
	vec_free(&stubs->functions);
	vec_free(&stubs->import_names);
	vec_free(&stubs->sleds);
	vec_free(&stubs->blocks);
	vec_free(&stubs->rows);
	vec_free(&stubs->lasting);
	vec_free(&stubs->own);
	vec_free(&stubs->sites);
}
