#include "trace/layouts.h"

#include <xxhash.h>

#include "base/cursor.h"

bool layouts_add(struct trace *trace, const byte_vec *payload, size_t *size)
{
	struct map *known = &trace->catalog->layouts;
	struct cursor c = cursor_over(payload->items, payload->count);
	while (cursor_more(&c)) {
		uint64_t id = cursor_varint(&c), length = cursor_varint(&c);
		const uint8_t *items = cursor_bytes(&c, length);
		if (!items)
			break;
		uint64_t key = XXH3_64bits(items, (size_t)length);
		struct layout *layout = map_get_pointer(known, key);
		if (!layout) {
			layout = xmalloc(sizeof *layout + (size_t)length);
			layout->size = (size_t)length;
			memcpy(layout->items, items, layout->size);
			map_put(known, key, (uintptr_t)layout);
			*size += layout->size + 3 * sizeof(struct map_entry);
		}
		*size += map_get(&trace->layouts, id) ? 0 : 3 * sizeof(struct map_entry);
		map_put(&trace->layouts, id, (uintptr_t)layout);
	}
	return !c.overrun;
}
