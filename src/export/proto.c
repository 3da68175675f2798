#include "export/proto.h"

#include "base/escape.h"

static uint8_t *room_for_field(byte_vec *message)
{
	vec_reserve(message, message->count + PROTO_FIELD_LIMIT);
	return message->items + message->count;
}

static void end_at(byte_vec *message, const uint8_t *end)
{
	message->count = (size_t)(end - message->items);
}

void proto_add_number(byte_vec *message, uint32_t field, uint64_t value)
{
	end_at(message, proto_put_number(room_for_field(message), field, value));
}

void proto_add_bytes(byte_vec *message, uint32_t field, const void *data, size_t size)
{
	end_at(message, proto_put_length(room_for_field(message), field, size));
	bytes_append(message, data, size);
}

void proto_add_text(byte_vec *message, uint32_t field, const char *text)
{
	char *plain = escape_plain(text, "");
	proto_add_bytes(message, field, plain, strlen(plain));
	free(plain);
}

void proto_add_message(byte_vec *message, uint32_t field, byte_vec *inner)
{
	proto_add_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}

void proto_add_packed(byte_vec *list, uint64_t value)
{
	end_at(list, store_varint(room_for_field(list), value));
}
