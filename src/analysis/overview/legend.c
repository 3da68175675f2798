#include "analysis/overview/legend.h"

#include <xxhash.h>

#include "base/escape.h"

static char *name_of(const struct mark *mark, size_t size)
{
	char *text = escape_bytes(mark->bytes, size, "");
	return size < MAX(mark->size, mark->full_size) ? reconcat(text, text, "...", NULL) : text;
}

uint32_t legend_add(struct legend *legend, const struct mark *mark)
{
	size_t size = MIN(mark->size, LEGEND_TEXT_LIMIT);
	uint64_t hash = XXH3_64bits_withSeed(mark->bytes, size, mark->kind);
	uint64_t number = map_get(&legend->by_hash, hash);
	bool full = legend->entries.count >= LEGEND_LIMIT;
	if (!number && full) {
		hash = mark->kind;
		number = map_get(&legend->by_hash, hash);
	}
	if (!number) {
		char *text = full ? xstrdup("(other names)") : name_of(mark, size);
		vec_push(&legend->entries,
			 (struct legend_entry){ .kind = mark->kind, .text = text });
		number = legend->entries.count;
		map_put(&legend->by_hash, hash, number);
	}
	struct legend_entry *entry = &legend->entries.items[number - 1];
	entry->total += mark->duration;
	histogram_add(&entry->durations, mark->duration);
	return (uint32_t)number - 1;
}

void legend_free(struct legend *legend)
{
	vec_each (entry, &legend->entries) {
		free(entry->text);
		histogram_free(&entry->durations);
	}
	vec_free(&legend->entries);
	map_free(&legend->by_hash);
}
