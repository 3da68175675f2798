/* Divides an object's code into regions, by its unwind entries and its symbols. */
#include "sites/patch/survey.h"

/* Linkers leave gaps of up to a huge page between sections. */
enum { CODE_SIZE_LIMIT = 1 << 30, GAPS_LIMIT = 64 << 20 };

int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

size_t count_keys_below(const void *sorted, size_t count, size_t item_size, uint64_t key)
{
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (*(const uint64_t *)(const void *)((const char *)sorted + middle * item_size) <
		    key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Of those that start together, an unwind entry comes first, and then the longest. */
static int compare_regions(const void *left, const void *right)
{
	const struct region *a = left, *b = right;
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return !a->unwind != !b->unwind ? COMPARE(!a->unwind, !b->unwind) : COMPARE(b->end, a->end);
}

struct region *survey_region(const struct survey *survey, uint64_t address)
{
	size_t after = keys_below(&survey->regions, address + 1);
	struct region *last = after ? &survey->regions.items[after - 1] : NULL;
	return last && address < last->end ? last : NULL;
}

static void add_candidate(struct survey *survey, uint64_t start, uint64_t size,
			  const struct unwind_entry *unwind)
{
	if (size && size <= binary_code(survey->binary, start).size &&
	    !binary_is_linkage(survey->binary, start))
		vec_push(&survey->regions, (struct region){ .start = start,
							    .end = start + size,
							    .entry = start,
							    .unwind = unwind });
}

static void drop_overlaps(struct survey *survey)
{
	size_t kept = 0;
	vec_sort(&survey->regions, compare_regions);
	vec_each (region, &survey->regions) {
		struct region *last = kept ? &survey->regions.items[kept - 1] : NULL;
		if (last && region->start < last->end && region->start > last->start) {
			last->fault = "it has several entries";
			region->fault = last->fault;
			if (region->unwind)
				last->end = region->start;
		}
		if (!last || region->start >= last->end)
			survey->regions.items[kept++] = *region;
	}
	survey->regions.count = kept;
}

/* Compilers name what they split off f.cold, f.cold.1, f.__part.1 or f.eh. */
static bool names_a_part(const char *name)
{
	const char *last = strrchr(name, '.');
	return last && (strstr(name, ".cold") || strstr(name, ".__part.") || !strcmp(last, ".eh"));
}

static void name_regions(struct survey *survey, const struct symbol *symbols, size_t count)
{
	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		struct region *region = survey_region(survey, symbol->address);
		marks_add(survey, symbol->address, MARK_PINNED);
		if (region && symbol->address != region->start) {
			region->fault = "it has several entries";
		} else if (region && !region->name) {
			region->name = symbol->name;
			region->is_part = names_a_part(symbol->name);
		}
	}
}

bool survey_open(const struct binary *binary, const struct symbols *symbols, struct survey *out,
		 struct error *err)
{
	*out = (struct survey){ .binary = binary, .ops = rewrite_for(binary->arch) };
	uint64_t end = 0;
	vec_each (code, &binary->code)
		end = MAX(end, code->address + code->size < code->size
				       ? UINT64_MAX
				       : code->address + code->size);
	out->start = binary->code.count ? binary->code.items->address : 0;
	if (end > INT64_MAX ||
	    end - out->start > MIN(CODE_SIZE_LIMIT, binary->file.size + GAPS_LIMIT))
		return fail(err, ERROR_LIMIT, "its code is over 1 GB, or lies far apart");
	out->size = end - out->start;
	out->marks = xcalloc((size_t)out->size + 1, sizeof *out->marks);
	out->unwind_entries = unwind_entries_read(binary);
	vec_each (entry, &out->unwind_entries)
		add_candidate(out, entry->start, entry->end - entry->start, entry);
	size_t count;
	const struct symbol *functions = symbols_functions(symbols, &count);
	for (size_t i = 0; i < count; i++)
		add_candidate(out, functions[i].address, functions[i].size, NULL);
	drop_overlaps(out);
	if (count)
		name_regions(out, functions, count);
	return true;
}

struct code survey_gap(const struct survey *survey, uint64_t address)
{
	enum { ALIGNMENT_LIMIT = 64 };
	for (size_t i = 1; i < survey->binary->code.count; i++) {
		const struct code *after = &survey->binary->code.items[i], *before = after - 1;
		uint64_t end = before->address + before->size, offset = address - before->address;
		if (address >= end && address < after->address &&
		    after->address - end < ALIGNMENT_LIMIT &&
		    (uintptr_t)after->bytes - (uintptr_t)before->bytes ==
			    after->address - before->address &&
		    !binary_data(survey->binary, address).size)
			return (struct code){ before->bytes + offset, after->address - address,
					      address };
	}
	return (struct code){ (const uint8_t *)"", 0, address };
}

bool survey_instruction(const struct survey *survey, uint64_t address, struct instruction *out)
{
	return survey->ops->decode(binary_code(survey->binary, address), out);
}

void survey_close(struct survey *survey)
{
	free(survey->marks);
	vec_free(&survey->unwind_entries);
	vec_free(&survey->regions);
	vec_free(&survey->transfers);
	vec_free(&survey->edges);
	vec_free(&survey->references);
	vec_free(&survey->data_starts);
	vec_free(&survey->slot_uses);
	vec_free(&survey->queue);
	map_free(&survey->address_tables);
}
