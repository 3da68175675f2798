#include "analysis/overview/legend.h"

#include <xxhash.h>

#include "base/escape.h"

static char *name_of(const struct mark *mark, size_t size)
{
	char *text = escape_bytes(mark->bytes, size, "");
	return size < MAX(mark->size, mark->full_size) ? reconcat(text, text, "...", NULL) : text;
}

uint32_t legend_add(struct legend *legend, const struct mark *mark, bool is_wanted)
{
	size_t size = MIN(mark->size, LEGEND_TEXT_LIMIT);
	uint64_t hash = XXH3_64bits_withSeed(mark->bytes, size, mark->kind);
	bool full = legend->entries.count >= (size_t)LEGEND_LIMIT << is_wanted &&
		    !map_get(&legend->by_hash, hash);
	uint64_t number = map_intern(&legend->by_hash, full ? mark->kind : hash);
	if (number > legend->entries.count) {
		char *text = full ? xstrdup("(other names)") : name_of(mark, size);
		vec_push(&legend->entries,
			 (struct legend_entry){ .kind = mark->kind, .text = text });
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
